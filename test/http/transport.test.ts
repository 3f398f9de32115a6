import { Writable } from 'node:stream';
import { describe, expect, test, vi } from 'vitest';
import { describeOverBothProtocols } from '../support/http2.ts';
import { bodyOf, closed, manualClock, ok, startFetcher, startSite } from './harness.ts';

const until = (check) => vi.waitFor(check, { interval: 2, timeout: 10_000 });
const skip = { plan: () => ({ skip: true }) };
const PARTIAL = 'HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhello';

/** Starts a fetch, and resolves once the head of its reply, and what came with it, has been read. */
function underWay(get, url, plan = { maxBytes: 100 }) {
  return new Promise((resolve) => {
    const result = get(url, {
      plan() {
        setImmediate(resolve, { result });
        return plan;
      },
    });
  });
}

describe('the request', () => {
  test('is sent as written, without userinfo or unsafe headers', async () => {
    const site = await startSite(ok());
    const { get } = await startFetcher();
    const headers = [
      ['accept', 'text/xml'],
      ['X-Split', 'a\r\nInjected: 1'],
      ['Bad Name', 'a'],
      ['Content-Length', '5'],
      ['X-Wide', '\u010a'],
    ];
    const result = await get(`http://joe:secret@127.0.0.1:${site.port}//a%2fb?q=%u00e9&?`, { headers });
    expect(result).toMatchObject({ ok: true, bytes: 5, skipped: false, truncated: false, address: '127.0.0.1' });
    expect(result).toMatchObject({ protocol: 'http/1.1', requestHead: site.requests[0] });
    expect(site.requests[0].split('\r\n')).toEqual([
      'GET //a%2fb?q=%u00e9&? HTTP/1.1',
      `Host: 127.0.0.1:${site.port}`,
      'User-Agent: test/1',
      'Accept-Encoding: gzip, deflate, br, zstd',
      'accept: text/xml',
      'X-Wide: \xc4\x8a',
      '',
      '',
    ]);
  });

  test('is not sent when withdrawn', async () => {
    const site = await startSite(ok());
    const { get } = await startFetcher();
    for (const request of [{ maySend: () => false }, { signal: AbortSignal.abort() }])
      expect(await get(site.url, request)).toMatchObject({ kind: 'aborted', sent: false });
    await get(`${site.url}last`);
    expect(site.requests).toHaveLength(1);
  });

  test('never rejects', async () => {
    const site = await startSite(ok());
    const { get } = await startFetcher();
    expect(await get('ftp://127.0.0.1/')).toMatchObject({ kind: 'malformed', sent: false });
    expect(await get(site.url, { plan: () => JSON.parse('{') })).toMatchObject({ kind: 'local', sent: true });
    site.stop();
    expect(await get(site.url)).toMatchObject({ kind: 'connect', sent: false });
  });

  test('ends with its signal, or with the fetcher, leaving no timer', async () => {
    const site = await startSite(() => null);
    const clock = manualClock();
    const { get, fetcher } = await startFetcher({ clock });
    const controller = new AbortController();
    const [first, second] = [get(site.url, { signal: controller.signal }), get(site.url)];
    await until(() => expect(site.requests).toHaveLength(2));
    controller.abort();
    expect(await first).toMatchObject({ kind: 'aborted', sent: true });
    expect(clock.pending()).toBe(1);
    await fetcher.close();
    expect(await second).toMatchObject({ kind: 'aborted', sent: true });
    expect(clock.pending()).toBe(0);
    await Promise.all(site.sockets.map(closed));
  });
});

describe('connections', () => {
  test('are reused until they have been idle for a while', async () => {
    const site = await startSite(ok());
    const clock = manualClock();
    const { get } = await startFetcher({ clock });
    await get(site.url);
    clock.advance(3000);
    await get(site.url);
    expect(site.sockets).toHaveLength(1);
    clock.advance(5000);
    await closed(site.sockets[0]);
  });

  test('are dropped when bytes come unasked', async () => {
    const site = await startSite(ok());
    const { get } = await startFetcher({ clock: manualClock() });
    await get(site.url);
    site.sockets[0].write(ok('forged'));
    await closed(site.sockets[0]);
    expect(bodyOf(await get(site.url))).toBe('hello');
  });

  test.each([
    ['hangs up', (socket) => socket.destroy()],
    ['sends the rest of an earlier body', () => '</body></html>\r\n'],
  ])('are stale when the server %s; nothing is resent, and reuse stops', async (_, misbehave) => {
    const site = await startSite((socket) => (socket.bytesWritten > 0 ? misbehave(socket) : ok()));
    const { get } = await startFetcher();
    const kinds = [];
    for (let i = 0; i < 7; i++) kinds.push((await get(site.url)).kind ?? 'ok');
    expect(kinds).toEqual(['ok', 'stale-connection', 'ok', 'stale-connection', 'ok', 'ok', 'ok']);
    expect(site.requests).toHaveLength(7);
  });

  test('that die when new are resets', async () => {
    const site = await startSite((socket) => socket.resetAndDestroy());
    expect(await (await startFetcher()).get(site.url)).toMatchObject({ kind: 'reset', sent: true, head: null });
  });
});

describeOverBothProtocols('the body', { startSite, startFetcher }, ({ startSite, startFetcher }) => {
  test('arrives whole over many reads, beside others', async () => {
    const bodies = ['abcdefg', 'hij', 'klmno'].map((word) => word.repeat(300_000));
    const sites = await Promise.all(bodies.map((body) => startSite(ok(body))));
    const { get } = await startFetcher({ maxBytesInFlight: 1000 });
    for (let round = 0; round < 2; round++) {
      const results = await Promise.all(sites.map((site) => get(site.url)));
      expect(results.map((result, i) => bodyOf(result) === bodies[i])).toEqual([true, true, true]);
    }
    expect(sites.map((site) => site.sockets.length)).toEqual([1, 1, 1]);
  });

  test('is returned when truncated', async () => {
    const site = await startSite((socket) => socket.end(PARTIAL));
    const result = await (await startFetcher()).get(site.url);
    expect([result.truncated, bodyOf(result)]).toEqual([true, 'hello']);
  });

  test('has one deadline, however it drips', async () => {
    const site = await startSite(PARTIAL);
    const clock = manualClock();
    const { get } = await startFetcher({ clock });
    const { result } = await underWay(get, site.url);
    clock.advance(10_000);
    expect(await result).toMatchObject({ kind: 'timeout', sent: true, head: { status: 200 }, bytes: 5 });
  });

  test('is skipped: a small one keeps the connection, and a large or slow one loses it', async () => {
    const large = 'HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n';
    const site = await startSite((_, head) =>
      head.includes('/large') ? large : head.includes('/slow') ? PARTIAL : ok(),
    );
    const clock = manualClock();
    const { get } = await startFetcher({ clock });
    expect(bodyOf(await get(site.url, skip))).toBe('');
    expect(await get(`${site.url}large`, skip)).toMatchObject({ skipped: true, bytes: 0 });
    expect(site.sockets).toHaveLength(1);
    const { result } = await underWay(get, `${site.url}slow`, { skip: true });
    clock.advance(200);
    expect(await result).toMatchObject({ skipped: true });
    await Promise.all(site.sockets.map(closed));
  });

  test('waits for the budget with its deadline stopped, while the oldest goes on', async () => {
    const [older, newer] = [await startSite(PARTIAL), await startSite(PARTIAL)];
    const clock = manualClock();
    const { get } = await startFetcher({ clock, maxBytesInFlight: 7 });
    const first = await underWay(get, older.url);
    const second = await underWay(get, newer.url);
    newer.sockets[0].write('world');
    clock.advance(60_000);
    expect(await first.result).toMatchObject({ kind: 'timeout' });
    expect(bodyOf(await second.result)).toBe('helloworld');
  });

  test('goes to a sink at its pace, up to the cap', async () => {
    const body = '0123456'.repeat(300_000);
    const site = await startSite(ok(body));
    const { get } = await startFetcher();
    for (const maxBytes of [body.length, 100_000]) {
      const chunks = [];
      let backlog = 0;
      const sink = new Writable({
        write(chunk, _, done) {
          chunks.push(chunk);
          backlog = Math.max(backlog, sink.writableLength);
          setImmediate(done);
        },
      });
      const result = await get(site.url, { plan: () => ({ maxBytes, sink }) });
      expect(result.kind ?? bodyOf(result)).toBe(maxBytes < body.length ? 'too-large' : '');
      expect(sink.writableEnded).toBe(false);
      await new Promise((resolve) => sink.end(resolve));
      expect(Buffer.concat(chunks).toString() === body.slice(0, maxBytes)).toBe(true);
      expect(backlog).toBeLessThan(200_000);
    }
  });

  test('stops when its sink fails', async () => {
    const site = await startSite(PARTIAL);
    const sink = new Writable({ write: (_, __, done) => done(new Error('full')) }).on('error', () => {});
    const { get } = await startFetcher();
    expect(await get(site.url, { plan: () => ({ maxBytes: 100, sink }) })).toMatchObject({ kind: 'aborted' });
  });
});
