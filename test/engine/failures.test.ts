import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { collect, describeOnBothStores, newStore, outcomesOf, recordsOf } from '../support/crawl.ts';
import { inTurn, page, redirect, startSite } from '../support/site.ts';

describeOnBothStores('failures', (newStore) => {
  test('retries are bounded and recorded, and a dead letter can be tried again', async () => {
    const pages = {
      '/': page('home', '/broken', '/absent', '/flaky', '/reset'),
      '/broken': 500,
      '/flaky': inTurn(408, page('flaky')),
      '/reset': (_, response) => void response.socket.end('HTTP/1.1 200 OK\r\nContent-Le'),
    };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url());
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/broken': { outcome: 'dead', reason: 'status', status: 500, attempts: 3 },
      '/absent': { outcome: 'failed', reason: 'status', status: 404, attempts: 1 },
      '/flaky': { outcome: 'stored', attempts: 2 },
      '/reset': { outcome: 'dead', reason: 'reset', attempts: 3 },
    });
    expect((await crawl.why(site.url('/flaky'))).attempts.map(({ status }) => status)).toEqual([408, 200]);

    pages['/broken'] = page('mended');
    expect(await crawl.retryDead({ url: site.url('/broken') })).toBe(1);
    await crawl.work();
    expect((await collect(crawl.deadLetters())).map(({ url }) => url)).toEqual([site.url('/reset')]);
  });

  test('a host that keeps failing is deferred after a few requests, and loses no URL', async () => {
    const paths = Array.from({ length: 200 }, (_, i) => `/p${i}`);
    let isDown = true;
    const site = await startSite((path) => (path === '/robots.txt' ? 404 : isDown ? 502 : page(path)));
    const store = newStore();
    const before = await (await store.crawl(paths.map(site.url))).status();
    expect(before.outcomes).toMatchObject({ deferred: 200, dead: 0 });
    expect(site.paths().length).toBeLessThan(10);
    isDown = false;
    expect((await (await store.crawl([])).status()).outcomes).toMatchObject({ stored: 200, deferred: 0 });
  });
});

test('a refused connection defers the host', async () => {
  const site = await startSite({});
  site.stop();
  expect(await outcomesOf(await newStore().crawl(site.url()), site)).toEqual({ '/': 'deferred connect' });
});

test('no reply hangs or swells a worker', async () => {
  const site = await startSite({
    '/': page('home', '/drip', '/flood', '/bomb', '/movie', '/paper.pdf'),
    '/drip': (_, response) => void response.writeHead(200, { 'content-type': 'text/html' }).write('<p>'),
    '/flood': 'x '.repeat(100_000),
    '/bomb': { headers: { 'content-encoding': 'gzip' }, body: gzipSync(Buffer.alloc(8 << 20, ' ')) },
    '/movie': (_, response) => void response.writeHead(200, { 'content-type': 'video/mp4' }).write('never ends'),
    '/paper.pdf': { headers: { 'content-type': 'application/pdf' }, body: '%PDF-1.7' },
  });
  const options = { timeout: '2s', retries: 0, maxSize: '100KB', accept: 'application/pdf' };
  expect(await outcomesOf(await newStore().crawl(site.url(), options), site)).toEqual({
    '/': 'stored',
    '/drip': 'dead timeout',
    '/flood': 'failed too-large',
    '/bomb': 'failed too-large',
    '/movie': 'skipped content-type',
    '/paper.pdf': 'stored damaged',
  });
});

test('redirects keep their depth, end at a limit, and name where they end', async () => {
  const site = await startSite((path) => {
    const hop = /^\/hop(\d+)$/.exec(path);
    const fixed = {
      '/': page('home', '/a', '/ping', '/hop0', '/nowhere'),
      '/a': redirect('/b'),
      '/b': redirect('/c', 307),
      '/c': page('c'),
    };
    return hop
      ? redirect(`/hop${Number(hop[1]) + 1}`)
      : { ...fixed, '/ping': redirect('/pong'), '/pong': redirect('/ping'), '/nowhere': 302 }[path];
  });
  expect(await recordsOf(await newStore().crawl(site.url(), { maxDepth: 1, maxRedirects: 3 }), site)).toMatchObject({
    '/a': { outcome: 'redirect', redirectTo: site.url('/b'), finalUrl: site.url('/c') },
    '/c': { outcome: 'stored', depth: 1 },
    '/pong': { outcome: 'failed', reason: 'redirect-loop' },
    '/hop3': { outcome: 'failed', reason: 'redirect-loop' },
    '/nowhere': { outcome: 'failed', reason: 'bad-response' },
  });
  expect(site.paths()).not.toContain('/hop4');
});
