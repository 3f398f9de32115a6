import { expect, test } from 'vitest';
import { newStore, outcomesOf } from '../support/crawl.ts';
import { startHttp2Site, trusting } from '../support/http2.ts';
import { page } from '../support/site.ts';

const PAGES = { '/': page('home', '/a', '/b', '/c'), '/a': page('a'), '/b': page('b'), '/c': page('c') };
const ALL_STORED = { '/': 'stored', '/a': 'stored', '/b': 'stored', '/c': 'stored' };
const headersFor = (path) => ({ 'content-type': PAGES[path] ? 'text/html' : 'text/plain' });
const http1 = ({ url }, response) => response.writeHead(200, headersFor(url)).end(PAGES[url]);

test.each([
  ['/robots.txt', 'breaks the protocol', 1, 1],
  ['/robots.txt', 'is reset', 2, 2],
  ['/b', 'breaks the protocol', 1, 1],
  ['/b', 'is refused', 7, 3],
])('if %s %s over HTTP/2, no retry is used and nothing is lost', async (broken, _, code, tries) => {
  const answer = (stream, { ':path': path }) =>
    path === broken ? stream.close(code) : stream.end(PAGES[path], stream.respond(headersFor(path)));
  const site = await startHttp2Site(answer, { http1 });
  const store = newStore();
  const crawl = await store.crawl(site.url, { ...trusting(store), retries: 0 });
  expect(await outcomesOf(crawl, site)).toEqual(ALL_STORED);
  expect(site.requests.filter((line) => line.endsWith(broken))).toEqual([
    ...Array(tries).fill(`2 ${broken}`),
    `1.1 ${broken}`,
  ]);
  expect(site.requests.join()).not.toMatch(/1\.1 .*,2 /);
});
