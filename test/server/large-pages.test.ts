import { once } from 'node:events';
import { request } from 'node:http';
import { Hono } from 'hono';
import { expect, test } from 'vitest';
import { MAX_WAITING, pageQueue } from '../../src/feature-support/routes/page-queue.ts';
import { changingSite } from '../features/history/changing-site.ts';
import { newStore } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';
import { expectProblem, serve, startWorker } from './served.ts';

test('requests past the queue are refused, and those in it are all served', async () => {
  let release = () => {};
  const released = new Promise((resolve) => (release = resolve));
  const app = new Hono().use(pageQueue()).get('/', (c) => released.then(() => c.text('read')));
  app.onError((problem) => problem.toResponse());
  const admitted = Array.from({ length: MAX_WAITING + 4 }, () => app.request('/'));
  const refused = await app.request('/');
  expect([refused.status, refused.headers.get('retry-after'), (await refused.json()).code]).toEqual([503, '1', 'busy']);
  release();
  expect(new Set((await Promise.all(admitted)).map(({ status }) => status))).toEqual(new Set([200]));
  expect((await app.request('/')).status).toBe(200);
});

test('parse answers as the library does, each request with its own page', async () => {
  const crawl = await newStore().open();
  const api = await serve(crawl);
  const url = 'http://site.invalid/';
  const pages = Array.from({ length: 12 }, (_, i) => `<title>Té ${i}</title><a href=/${i}>On</a>`);
  const answers = await Promise.all(pages.map((html) => api.post('/v1/parse', { html, url })));
  expect(answers.map(({ body }) => body)).toEqual(await Promise.all(pages.map((html) => crawl.parseHtml(html, url))));
  expectProblem(await api.post('/v1/parse', { html: '', url: 'http://' }), 400);
});

test('parse says what a limit left out', async () => {
  const api = await serve(await newStore().open());
  const warningsOf = async (html) => (await api.post('/v1/parse', { html, url: 'http://site.invalid/' })).body.warnings;
  expect(await warningsOf('<a href=/short>On</a>')).toEqual([]);
  expect(await warningsOf(`<a href=/${'x'.repeat(100_000)}>On</a>`)).toEqual([expect.stringMatching(/^a URL of more/)]);
});

test('uploads that stall hold up no reader of stored pages', async () => {
  const site = await startSite({ '/': page('home') });
  const api = await serve(await newStore().crawl(site.url()));
  const headers = { 'content-type': 'application/json', 'content-length': 100, expect: '100-continue' };
  const uploads = Array.from({ length: 4 }, () =>
    request(new URL('/v1/parse', api.url), { method: 'POST', headers }).on('error', () => {}),
  );
  await Promise.all(uploads.map((upload) => once(upload, 'continue')));
  expect((await api.get('/v1/content', { url: site.url() })).status).toBe(200);
  for (const upload of uploads) upload.destroy();
});

test('the feed gives Markdown, and ends a page early when its bodies are large', async () => {
  const large = (word) => `<p>${word}</p><!--${'x'.repeat(6_000_000)}-->`;
  const site = await startSite({
    '/': page('home', '/a', '/b', '/c'),
    '/a': large('a'),
    '/b': large('b'),
    '/c': '<h1>C</h1>',
  });
  const crawl = await newStore().crawl(site.url());
  const api = await serve(crawl);
  const { items } = (await api.get('/v1/feed', { with: 'markdown' })).body;
  expect(items).toEqual((await crawl.changes({ with: 'markdown' })).changes);
  const first = (await api.get('/v1/feed', { with: 'html' })).body;
  const second = (await api.get('/v1/feed', { with: 'html', cursor: first.next })).body;
  expect([first.items.length, first.more, second.items.length, second.more]).toEqual([3, true, 1, false]);
});

test('a diff with the same text says what differs', async () => {
  const edition = (n) =>
    `<title>Tea ${n}</title><meta property=price content=${n}><script type="application/ld+json">{"price":${n}}</script>` +
    `<a href="/?n=${n}" rel=nofollow>Tea</a><pre>a\n${' '.repeat(n)}b</pre><img src=/same>`;
  const { crawl, site, change } = await changingSite(newStore(), { '/': edition(1) }, { maxDepth: 0 });
  await change({ '/': edition(2) });
  const api = await serve(crawl);
  expect((await api.get('/v1/diff', { url: site.url() })).body).toMatchObject({
    diff: '',
    otherChanges: ['title', 'links', 'JSON-LD', 'meta elements', 'white space in pre'],
  });
});

test('while its worker starts, the server is not ready and a fetch waits', async () => {
  const site = await startSite({ '/': page('home') });
  const crawl = await newStore().open();
  await crawl.seed([]);
  let markStarted = () => {};
  const api = await serve(crawl, { started: new Promise((resolve) => (markStarted = resolve)) });
  const fetching = api.post('/v1/fetch', { url: site.url(), seed: true });
  expect(await api.get('/readyz')).toMatchObject({ status: 503, body: { code: 'starting' } });
  await startWorker(crawl);
  markStarted();
  expect((await api.get('/readyz')).status).toBe(200);
  expect((await fetching).body).toMatchObject({ state: 'done', record: { outcome: 'stored' } });
});
