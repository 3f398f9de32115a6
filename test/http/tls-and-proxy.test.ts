import { connect } from 'node:net';
import { Writable } from 'node:stream';
import { describe, expect, test, vi } from 'vitest';
import { startHttp2Site, TLS as tls } from '../support/http2.ts';
import { startSocksProxy } from '../support/socks.ts';
import { bodyOf, closed, manualClock, ok, startDns, startFetcher, startSite } from './harness.ts';

const NAMES = { 'site.test': ['127.0.0.1'], 'unnamed.test': ['127.0.0.1'], 'mixed.test': ['127.0.0.1', '127.0.0.2'] };
const trusting = async (options = {}) =>
  startFetcher({ ca: tls.cert, dnsServers: (await startDns(NAMES)).dnsServers, ...options });

describe('TLS', () => {
  test('names the site, keeps the connection and resumes the session', async () => {
    const body = 'abcdefg'.repeat(100_000);
    const site = await startSite(ok(body), { tls });
    const clock = manualClock();
    const { get } = await trusting({ maxBytesInFlight: 1000, clock });
    const origin = `https://site.test:${site.port}`;
    for (let i = 0; i < 2; i++) expect(bodyOf(await get(`${origin}/`)) === body).toBe(true);
    clock.advance(5000);
    const results = await Promise.all([get(`${origin}/`), get(site.url)]);
    expect(results.map((result) => bodyOf(result) === body)).toEqual([true, true]);
    const seen = site.sockets.map((socket) => `${socket.servername} ${socket.isSessionReused()}`);
    expect(seen.slice(1).sort()).toEqual(['false false', 'site.test true']);
  });

  test.each(['TLSv1.2', 'TLSv1.3'])(
    'refuses an unknown issuer or another name, every time (%s)',
    async (maxVersion) => {
      const site = await startSite(ok(), { tls: { ...tls, maxVersion } });
      const [{ get }, wary] = [await trusting(), await startFetcher()];
      for (let i = 0; i < 2; i++) {
        expect(await wary.get(site.url)).toMatchObject({ kind: 'tls', sent: false });
        expect(await get(`https://unnamed.test:${site.port}/`)).toMatchObject({ kind: 'tls', sent: false });
      }
      expect(site.requests).toEqual([]);
    },
  );

  test('loses nothing when the server closes while reading is paused', async () => {
    const site = await startSite((socket) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${'x'.repeat(100_000)}`), { tls });
    const sink = new Writable({ highWaterMark: 1, write: (_, __, done) => setTimeout(done, 2) });
    const result = await (await trusting()).get(site.url, { plan: () => ({ maxBytes: 100_000, sink }) });
    expect(result).toMatchObject({ ok: true, truncated: false, bytes: 100_000 });
  });

  test('tells a plain server from one that hangs up', async () => {
    const [plain, rude] = [await startSite(ok()), await startSite((socket) => socket.destroy())];
    const { get } = await trusting();
    expect(await get(`https://127.0.0.1:${plain.port}/`)).toMatchObject({
      kind: 'tls',
      detail: 'wrong version number',
    });
    expect(await get(`https://127.0.0.1:${rude.port}/`)).toMatchObject({ kind: 'connect' });
  });

  test('ends a stalled handshake at the deadline', async () => {
    const site = await startSite(() => null);
    const clock = manualClock();
    const result = (await trusting({ clock })).get(`https://127.0.0.1:${site.port}/`);
    await vi.waitFor(() => expect(site.requests).toHaveLength(1), { timeout: 10_000 });
    clock.advance(10_000);
    expect(await result).toMatchObject({ kind: 'connect', sent: false });
    await closed(site.sockets[0]);
  });

  test('refuses a CA file without a certificate', () =>
    expect(startFetcher({ ca: 'nonsense' })).rejects.toThrow(/--ca-file/));
});

describe('a proxy', () => {
  const AUTHORIZATION = `Proxy-Authorization: Basic ${btoa('joe:p@ss')}\r\n`;
  const withPassword = ({ origin }) => origin.replace('//', '//joe:p%40ss@');

  /** Whatever is asked for, the tunnel leads to `site`. */
  const tunnelTo = (site) => (socket) => {
    const upstream = connect(site.port, '127.0.0.1').on('error', () => {});
    socket.removeAllListeners('data').pipe(upstream).pipe(socket);
    return 'HTTP/1.0 200 Connection established\r\n\r\n';
  };

  test('gets plain requests whole, even for a name that only it knows, and needs no allowance', async () => {
    const proxy = await startSite(ok());
    const { get } = await trusting({ proxy: withPassword(proxy), allowNet: [] });
    const result = await get('http://u:p@outside.test/a?b');
    expect(result).toMatchObject({ ok: true, address: null });
    expect(result.requestHead).toBe(proxy.requests[0].replace(AUTHORIZATION, ''));
    expect(proxy.requests[0]).toMatch(/^GET http:\/\/outside.test\/a\?b HTTP\/1.1\r\nHost: outside.test\r\n/);
    expect(proxy.requests[0]).toContain(AUTHORIZATION);
  });

  test.each([
    ['http', null],
    ['https', tls],
  ])('over %s tunnels HTTPS, and keeps its password from the site', async (_, proxyTls) => {
    const site = await startSite(ok(), { tls });
    const proxy = await startSite(tunnelTo(site), { tls: proxyTls });
    const { get, fetcher } = await trusting({ proxy: withPassword(proxy) });
    for (let i = 0; i < 2; i++) expect(bodyOf(await get(`https://site.test:${site.port}/a`))).toBe('hello');
    expect(proxy.requests).toEqual([expect.stringContaining(`CONNECT site.test:${site.port} HTTP/1.1\r\n`)]);
    expect(proxy.requests[0]).toContain(AUTHORIZATION);
    expect(site.requests[0]).toMatch(/^GET \/a /);
    expect(site.requests.join()).not.toContain('Proxy-');
    expect(await get(`https://unnamed.test:${site.port}/`)).toMatchObject({ kind: 'tls' });
    await fetcher.close();
    await Promise.all(proxy.sockets.map(closed));
  });

  test.each([
    ['http', null],
    ['https', { ...tls, ALPNProtocols: ['h2', 'http/1.1'] }],
  ])('over %s tunnels HTTP/2', async (_, proxyTls) => {
    const body = 'abcdefg'.repeat(100_000);
    const site = await startHttp2Site((stream) => stream.end(body, stream.respond()));
    const proxy = await startSite(tunnelTo(site), { tls: proxyTls });
    const { get, fetcher } = await trusting({ proxy: withPassword(proxy) });
    for (let i = 0; i < 2; i++) {
      const result = await get(`https://site.test:${site.port}/a`);
      expect([result.protocol, result.address, bodyOf(result) === body]).toEqual(['h2', null, true]);
      expect(result.requestHead).not.toMatch(/proxy-/i);
    }
    expect(proxy.sockets.map((socket) => socket.alpnProtocol)).toEqual([proxyTls ? 'http/1.1' : undefined]);
    await fetcher.close();
    await Promise.all(proxy.sockets.map(closed));
  });

  test('is not asked for a host with any refused address', async () => {
    const proxy = await startSite(ok());
    const { get } = await trusting({ proxy: proxy.origin });
    for (const host of ['127.0.0.2', 'mixed.test'])
      expect(await get(`http://${host}:${proxy.port}/`)).toMatchObject({ kind: 'address', detail: '127.0.0.2' });
    expect(proxy.sockets).toHaveLength(0);
  });

  test('that refuses is named as the cause', async () => {
    const proxy = await startSite('HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n');
    const { get } = await trusting({ proxy: proxy.origin });
    for (const url of ['http://outside.test/', 'https://outside.test/'])
      expect(await get(url)).toMatchObject({ kind: 'proxy-login', detail: expect.stringMatching(/^proxy: .*407/) });
  });

  test('of another kind is refused without showing its password', () =>
    expect(startFetcher({ proxy: 'socks4://joe:secret@host' })).rejects.toThrow(/^--proxy(?!.*secret)/));
});

describe('a SOCKS5 proxy', () => {
  test.each([
    ['socks5', '127.0.0.1'],
    ['socks5h', 'site.test'],
  ])('as %s is asked for %s, and carries every protocol', async (scheme, host) => {
    const h2 = await startHttp2Site((stream) => stream.end('hello', stream.respond()));
    const sites = [await startSite(ok()), await startSite(ok(), { tls }), h2];
    const proxy = await startSocksProxy({ login: 'joe:p@ss' });
    const { get, fetcher } = await trusting({ proxy: `${scheme}://joe:p%40ss@${proxy.authority}` });
    for (const { url } of [...sites, ...sites])
      expect(bodyOf(await get(url.replace('127.0.0.1', 'site.test')))).toBe('hello');
    expect(proxy.asked).toEqual([host, host, host]);
    expect(sites[0].requests[0]).toMatch(/^GET \/ (?!.*Proxy)/s);
    await fetcher.close();
    await Promise.all(proxy.sockets.map(closed));
  });

  test('is given only addresses that pass the guard, one after another, or else a name whose addresses all do', async () => {
    const site = await startSite(ok());
    const proxy = await startSocksProxy({ refuses: ['127.0.0.3'] });
    const { dnsServers } = await startDns({ 'mixed.test': ['127.0.0.2', '127.0.0.3', '127.0.0.1'] });
    const kinds = [];
    for (const scheme of ['socks5', 'socks5h']) {
      const { get } = await startFetcher({
        dnsServers,
        allowNet: ['127.0.0.1', '127.0.0.3'],
        proxy: `${scheme}://${proxy.authority}`,
      });
      for (const host of ['127.0.0.2', 'mixed.test', 'outside.test', `${'a.'.repeat(200)}test`])
        kinds.push((await get(`http://${host}:${site.port}/`)).kind ?? 'ok');
    }
    expect(kinds).toEqual(['address', 'ok', 'dns', 'dns', 'address', 'address', 'ok', 'dns']);
    expect(proxy.asked).toEqual(['127.0.0.3', '127.0.0.1', 'outside.test']);
  });

  test('that refuses, is down or is none, is named as the cause', async () => {
    const [proxy, web] = [await startSocksProxy({ login: 'a:b', refuses: ['site.test'] }), await startSite(ok())];
    const through = async (at) => (await trusting({ proxy: `socks5h://${at}` })).get(`http://site.test:${web.port}/`);
    for (const login of ['', 'a:wrong@'])
      expect(await through(login + proxy.authority)).toMatchObject({ kind: 'proxy-login', sent: false });
    const failed = (detail) => ({ kind: 'connect', sent: false, detail: expect.stringMatching(detail) });
    expect(await through(`a:b@${proxy.authority}`)).toMatchObject(failed(/^proxy: .*ConnectionRefused/));
    expect(await through(`127.0.0.1:${web.port}`)).toMatchObject(failed(/^proxy: .*socks version/));
    proxy.stop();
    expect(await through(proxy.authority)).toMatchObject({ kind: 'proxy-away' });
  });

  test('that stalls is left at the deadline', async () => {
    const proxy = await startSite(() => null);
    const clock = manualClock();
    const result = (await trusting({ clock, proxy: `socks5://127.0.0.1:${proxy.port}` })).get(proxy.url);
    await vi.waitFor(() => expect(proxy.requests).toHaveLength(1), { timeout: 10_000 });
    clock.advance(10_000);
    expect(await result).toMatchObject({ kind: 'connect', sent: false });
    await closed(proxy.sockets[0]);
  });
});
