import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startNginx } from '../../scripts/servers/nginx.mjs';
import { readWarc } from '../features/capture/read-warc.ts';
import { png, sha256 } from '../features/media/fixtures.ts';
import { collect, newStore, recordsOf, temporaryFolder } from '../support/crawl.ts';
import { describeIfInstalled } from '../support/servers.ts';
import { links, page, prose } from '../support/site.ts';
import { zstd } from '../support/zstd.ts';

const PAGES = Array.from({ length: 60 }, (_, i) => `/p${i}.html`);
const OTHERS = ['/plain.html', '/zstd.html', '/huge.html', '/film.bin', '/folder', '/café.html'];
const ZSTD_PAGE = `<p>${prose('zstd', 900)}${links('/folder/')}`;
const FAULTS = ['/absent.html', '/private.html', '/moved', '/busy', '/empty'];

async function startSite() {
  const root = temporaryFolder();
  chmodSync(root, 0o755);
  mkdirSync(join(root, 'folder'));
  const files = {
    ...Object.fromEntries(PAGES.map((path) => [path, page(path)])),
    '/index.html': `<meta charset=utf-8>${page('home', '/slow.html')}`,
    '/robots.txt': 'User-agent: *\nDisallow: /private',
    '/slow.html': `<meta charset=utf-8><p>${prose('slow', 6000)}${links(...PAGES, ...OTHERS, ...FAULTS)}<img src=/red.png>`,
    '/plain.html': `<p>${prose('plain', 50_000)}`,
    '/zstd.html': zstd(ZSTD_PAGE),
    '/huge.html': ' '.repeat(2 << 20),
    '/film.bin': Buffer.alloc(1 << 20),
    '/folder/index.html': page('folder'),
    '/café.html': page('café'),
    '/red.png': await png('red'),
  };
  for (const [path, body] of Object.entries(files)) writeFileSync(join(root, path), body);
  const nginx = await startNginx(`
    root ${root}; gzip on; default_type video/mp4; keepalive_requests 25;
    location = /slow.html { gzip off; limit_rate 30k; }
    location = /plain.html { gzip off; }
    location = /zstd.html { gzip off; add_header Content-Encoding zstd; }
    location = /moved { return 301 /p1.html; }
    location = /busy { return 500; }
    location = /empty { return 204; }`);
  onTestFinished(nginx.stop);
  const requests = (protocol) =>
    readFileSync(nginx.accessLog, 'utf8')
      .split('\n')
      .filter((line) => line.startsWith(protocol))
      .map((line) => line.split(' '))
      .map(([, worker, connection, path]) => ({ worker, connection, path }));
  return { nginx, requests, origin: nginx.url };
}

/** What a crawl holds, without the times and the headers that are about the connection. */
async function contentsOf(crawl) {
  const contents = {};
  for (const page of await collect(crawl.records({ all: true }))) {
    const { fetchedAt, changedAt, ...record } = JSON.parse(JSON.stringify(page));
    const { date, connection, 'transfer-encoding': chunking, ...headers } = page.hasContent ? await page.headers : {};
    contents[page.url] = { ...record, headers, body: page.hasContent && sha256(await page.body()) };
  }
  return { contents, links: await collect(crawl.links()) };
}

/** What warcio reads from the crawl's WARC export. */
async function archiveOf(crawl) {
  const out = join(temporaryFolder(), 'site.warc.gz');
  await crawl.export({ out });
  const records = await readWarc(readFileSync(out));
  const summaryOf = ({ head, body, request }) => ({
    statusLine: head.slice(0, head.indexOf('\r')),
    coding: /^content-encoding: (\w+)/im.exec(head)?.[1] ?? null,
    request: request?.head.toLowerCase(),
    body: sha256(body),
  });
  return {
    exchanges: Object.fromEntries(records.map((record) => [record.url, summaryOf(record)])),
    protocols: [...new Set(records.map(({ field }) => field('WARC-Protocol')))],
  };
}

describeIfInstalled(['nginx', 'zstd'], 'nginx', () => {
  test('gives the same crawl over HTTP/2 as over HTTP/1.1, though it is reloaded in the middle', async () => {
    const site = await startSite();
    const { nginx, requests } = site;
    const options = {
      caFile: nginx.caFile,
      maxSize: '1MB',
      media: 'images',
      role: 'crawl',
      keepAssets: true,
      retries: 0,
      delay: '5ms',
    };
    async function reloadAfter(count) {
      await vi.waitFor(() => expect(requests('HTTP/2').length).toBeGreaterThanOrEqual(count), {
        interval: 5,
        timeout: 30_000,
      });
      process.kill(nginx.pid, 'SIGHUP');
    }
    const old = await newStore().crawl(`${nginx.url}/`, { ...options, http: '1.1' });
    const overHttp1 = requests('HTTP/1.1').length;
    // The first reload falls within the slow page, and the second among the quick ones.
    const [crawl] = await Promise.all([
      newStore().crawl(`${nginx.url}/`, options),
      reloadAfter(2).then(() => reloadAfter(20)),
    ]);

    expect(await contentsOf(crawl)).toEqual(await contentsOf(old));
    expect(await recordsOf(crawl, site)).toMatchObject({
      ...Object.fromEntries(
        [...PAGES, '/slow.html', '/plain.html', '/zstd.html', '/red.png'].map((path) => [
          path,
          { outcome: 'stored', reason: null },
        ]),
      ),
      '/huge.html': { reason: 'too-large' },
      '/film.bin': { outcome: 'stored', size: 1 << 20 },
      '/private.html': { reason: 'robots' },
    });
    const overHttp2 = requests('HTTP/2');
    expect([overHttp2.length, requests('HTTP/1.1').length]).toEqual([overHttp1, overHttp1]);
    expect(new Set(overHttp2.map(({ worker }) => worker)).size).toBeGreaterThan(1);
    expect(new Set(overHttp2.map(({ connection }) => connection)).size).toBeLessThan(15);

    const [archived, archivedOld] = [await archiveOf(crawl), await archiveOf(old)];
    expect(archived.exchanges).toEqual(archivedOld.exchanges);
    expect([archived.protocols, archivedOld.protocols]).toEqual([['h2'], ['http/1.1']]);
    expect(archived.exchanges[`${nginx.url}/zstd.html`]).toMatchObject({
      statusLine: 'HTTP/1.1 200 OK',
      coding: null,
      body: sha256(ZSTD_PAGE),
    });

    await crawl.recrawl();
    await crawl.work();
    expect(await recordsOf(crawl, site)).toMatchObject({ '/p0.html': { outcome: 'unchanged', status: 304 } });
  });
});
