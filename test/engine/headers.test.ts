import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { certificateFor } from '../http/harness.ts';
import { describeOnBothStores } from '../support/crawl.ts';
import { page } from '../support/site.ts';

const tls = certificateFor('DNS:site.localhost');
const [HTTP, HTTPS] = ['http://site.localhost', 'https://site.localhost'];

/** A proxy that is itself the site, on both default ports. A page that is a URL redirects there. */
async function startBothSchemes(store, pages, { hasHttps = true } = {}) {
  const keys = {};
  const answer = (url, request, response) => {
    keys[url] = request.headers['x-key'] ?? null;
    if (pages[url]?.startsWith('http')) response.writeHead(301, { location: pages[url] }).end();
    else response.writeHead(pages[url] ? 200 : 404, { 'content-type': 'text/html' }).end(pages[url]);
  };
  const secure = createSecureServer(tls, (request, response) => answer(HTTPS + request.url, request, response));
  const proxy = createServer((request, response) => answer(request.url, request, response));
  proxy.on('connect', (_, socket) => {
    socket.on('error', () => {}).write(`HTTP/1.1 ${hasHttps ? 200 : 502} Tunnel\r\n\r\n`);
    if (hasHttps) secure.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close().closeAllConnections());
  const caFile = join(store.folder, 'ca.pem');
  writeFileSync(caFile, tls.cert);
  const address = `http://127.0.0.1:${proxy.address().port}`;
  return { keys, options: { proxy: address, caFile, allowNet: 'loopback', header: 'X-Key: secret' } };
}

/** Removing a seed rebuilds its site's scope without the schemes, as the first release wrote it. */
async function crawlWithoutSchemes(store, seed, options) {
  const crawl = await store.open(options);
  await crawl.seed([seed, `${HTTP}/removed`]);
  await crawl.removeSeeds([`${HTTP}/removed`]);
  await crawl.work();
}

describeOnBothStores('--header', (newStore) => {
  const ways = [
    ['noted', (store, seed, options) => store.crawl(seed, options)],
    ['not noted', crawlWithoutSchemes],
  ];

  test.each(ways)('of an https seed never goes over http (scheme %s)', async (_, crawl) => {
    const store = newStore();
    const { keys, options } = await startBothSchemes(store, {
      [`${HTTPS}/robots.txt`]: `${HTTP}/rules.txt`,
      [`${HTTPS}/`]: page('home', `${HTTP}/linked`, '/down'),
      [`${HTTPS}/down`]: `${HTTP}/landed`,
    });
    await crawl(store, `${HTTPS}/`, options);
    for (const path of ['/robots.txt', '/', '/down']) expect(keys[HTTPS + path]).toBe('secret');
    for (const path of ['/robots.txt', '/rules.txt', '/linked', '/landed']) expect(keys[HTTP + path]).toBe(null);
    expect(store.notices.map(({ code }) => code)).toContain('header-withheld');
  });

  test.each(ways)('of an http seed goes to it, and on to https (scheme %s)', async (_, crawl) => {
    const store = newStore();
    const { keys, options } = await startBothSchemes(store, { [`${HTTP}/`]: `${HTTPS}/`, [`${HTTPS}/`]: page('home') });
    await crawl(store, `${HTTP}/`, options);
    expect(keys).toMatchObject({ [`${HTTP}/robots.txt`]: 'secret', [`${HTTP}/`]: 'secret', [`${HTTPS}/`]: 'secret' });
  });

  test.each(ways)('of a seed without a scheme goes over http only once that is named (scheme %s)', async (_, crawl) => {
    const store = newStore();
    const { keys, options } = await startBothSchemes(store, { [`${HTTP}/`]: page('home') }, { hasHttps: false });
    await crawl(store, 'site.localhost', options);
    expect(keys).toMatchObject({ [`${HTTP}/robots.txt`]: null, [`${HTTP}/`]: null });
    await store.crawl([`${HTTP}/`, `${HTTP}/more`], options);
    expect(keys[`${HTTP}/more`]).toBe('secret');
  });
});
