import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startSite as startRawSite } from '../http/harness.ts';
import { newStore, outcomesOf } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';
import { startSocksProxy } from '../support/socks.ts';

const SITE = { origin: 'http://site.localhost' };
const HOME = `${SITE.origin}/`;
const through = (proxy, options) => ({ proxy: proxy.origin, allowNet: 'loopback', ...options });
const codesOf = (store) => store.notices.map(({ code }) => code).filter((code) => code.startsWith('proxy'));

test.each(['refuses', 'accepts and closes'])('a proxy that %s connections for a while costs nothing', async (way) => {
  let isDown = false;
  let hasFallen = false;
  const server = createServer(({ url }, response) => {
    if (url.endsWith('/b') && !hasFallen) {
      isDown = hasFallen = true;
      if (way === 'refuses') server.close();
      return server.closeAllConnections();
    }
    response.writeHead(url.endsWith('.txt') ? 404 : 200, { 'content-type': 'text/html' }).end(page(url, '/b', '/c'));
  }).on('connection', (socket) => isDown && socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const store = newStore();
  const working = store.crawl(HOME, through({ origin: `http://127.0.0.1:${port}` }, { retries: 0 }));
  await vi.waitFor(() => expect(codesOf(store)).toEqual(['proxy-away']), { timeout: 20_000 });
  isDown = false;
  if (!server.listening) server.listen(port, '127.0.0.1');
  expect(await outcomesOf(await working, SITE)).toEqual({ '/': 'stored', '/b': 'stored', '/c': 'stored' });
  expect(codesOf(store)).toEqual(['proxy-away', 'proxy-back']);
});

test('a crawl that waits for its proxy can be stopped, and has not given up https', async () => {
  const proxy = await startSite({});
  proxy.stop();
  const stop = new AbortController();
  const crawl = await newStore().open(
    through(proxy, { onNotice: ({ code }) => code === 'proxy-away' && stop.abort() }),
  );
  await crawl.seed(['site.localhost']);
  expect(await crawl.work({ signal: stop.signal })).toMatchObject({ ended: 'stopped' });
  expect(await outcomesOf(crawl)).toEqual({ 'https://site.localhost/': 'queued' });
});

test('a site cannot pass its failures off as an outage, or end the run', async () => {
  const proxy = await startSite({
    [HOME]: page('home', '/reset', '/denied'),
    [`${HOME}reset`]: ({ socket }) => void socket.destroy(),
    [`${HOME}denied`]: { status: 404, headers: { 'proxy-status': 'gate; error=destination_not_found' } },
    'http://other.localhost/robots.txt': 407,
  });
  const store = newStore();
  const crawl = await store.crawl([HOME, 'http://other.localhost/'], through(proxy, { retries: 0 }));
  expect(await outcomesOf(crawl, SITE)).toEqual({
    '/': 'stored',
    '/reset': 'dead reset',
    '/denied': 'dead proxy',
    'http://other.localhost/': 'deferred proxy',
  });
  expect(codesOf(store)).toEqual(['proxy-login']);
});

test.each([
  [{}, 'deferred robots-unreachable'],
  [{ via: '1.1 gate (squid)', 'x-squid-error': 'ERR_ACCESS_DENIED 0' }, 'deferred robots-unreachable'],
  [{ via: '1.1 gate (squid)' }, 'stored'],
])('a 403 for robots.txt with %j leaves the page %s', async (headers, outcome) => {
  const proxy = await startSite({ [`${HOME}robots.txt`]: { status: 403, headers }, [HOME]: page('home') });
  expect(await outcomesOf(await newStore().crawl(HOME, through(proxy)), SITE)).toEqual({ '/': outcome });
});

test('a wrong password ends the run, and defers nothing', async () => {
  const proxy = await startRawSite('HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n');
  const crawl = await newStore().open(through(proxy));
  await crawl.seed(['https://site.localhost/']);
  await expect(crawl.work()).rejects.toThrow(/password in --proxy/);
  expect(await outcomesOf(crawl)).toEqual({ 'https://site.localhost/': 'queued' });
});

/** Sets these variables for one test, and hides those of the machine. */
function setProxyVariables(variables) {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test('the variables count only with the flag, and a site that they exempt is treated as without a proxy', async () => {
  const pages = { '/robots.txt': 403, '/': page('home') };
  const [near, far] = [await startSite(pages, { host: 2 }), await startSite(pages)];
  const proxy = await startSite({ [far.url('/robots.txt')]: 403 });
  setProxyVariables({ HTTP_PROXY: proxy.origin.replace('http://', ''), no_proxy: `.corp.test, ${near.hostname}` });
  const outcomes = async (options) =>
    outcomesOf(await newStore().crawl([near.url(), far.url()], { retries: 0, ...options }));
  expect(await outcomes({ proxyFromEnv: true })).toEqual({
    [near.url()]: 'stored',
    [far.url()]: 'deferred robots-unreachable',
  });
  expect([far.requests.length, proxy.requests.map(({ path }) => path)]).toEqual([0, [far.url('/robots.txt')]]);
  expect((await outcomes({}))[far.url()]).not.toMatch(/^deferred/);
  expect(proxy.requests).toHaveLength(1);
});

test('a variable that makes no sense is refused, and the lack of any is reported', async () => {
  const site = await startSite({ '/': page('home') });
  const store = newStore();
  setProxyVariables({ HTTPS_PROXY: 'ftp://gate' });
  await expect(store.crawl(site.url(), { proxyFromEnv: true })).rejects.toThrow(/^HTTPS_PROXY is no/);
  setProxyVariables({});
  expect(await outcomesOf(await store.crawl(site.url(), { proxyFromEnv: true }), site)).toEqual({ '/': 'stored' });
  expect(codesOf(store)).toEqual(['proxy-unset']);
});

test('a SOCKS5 proxy carries a crawl, and a wrong password for it ends the run', async () => {
  const site = await startSite({ '/robots.txt': 403, '/': page('home') });
  const proxy = await startSocksProxy({ login: 'joe:right' });
  const store = newStore();
  setProxyVariables({ ALL_PROXY: `socks5://joe:wrong@${proxy.authority}` });
  await expect(store.crawl(site.url(), { proxyFromEnv: true })).rejects.toThrow(/password in ALL_PROXY/);
  const crawl = await store.crawl(site.url(), { proxy: `socks5://joe:right@${proxy.authority}` });
  expect([await outcomesOf(crawl, site), proxy.asked]).toEqual([{ '/': 'stored' }, ['127.0.0.1']]);
});
