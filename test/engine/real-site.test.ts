import { execFile } from 'node:child_process';
import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { WARCParser } from 'warcio';
import { readWarc } from '../features/capture/read-warc.ts';
import { collect, newStore } from '../support/crawl.ts';
import { startSite } from '../support/site.ts';

const DOCS = '/usr/share/doc/python3.11/html';
const isMissing = (!existsSync(DOCS) || !existsSync('/usr/bin/wget')) && process.env.CI !== 'true';
if (isMissing) process.stderr.write('Skipped "a real site". Install the Debian packages python3.11-doc and wget.\n');

function answerFromDisk(url) {
  const path = join(DOCS, decodeURIComponent(url.replace(/\?.*/, '')));
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return 404;
  return {
    headers: { 'content-type': path.endsWith('.html') ? 'text/html' : 'application/octet-stream' },
    body: readFileSync(path),
  };
}

test.skipIf(isMissing)(
  'a real site gives the pages and the files that wget finds, in WARC files that warcio reads',
  { timeout: 180_000 },
  async () => {
    const site = await startSite(answerFromDisk);
    const store = newStore();
    const crawl = await store.crawl(site.url('/index.html'), { keepAssets: true });
    const pages = await collect(crawl.records());

    const mirror = join(store.folder, 'wget');
    // It exits with 8 for the site's broken links.
    await promisify(execFile)('wget', [
      '-q',
      '-r',
      '--page-requisites',
      '-l',
      'inf',
      '-nH',
      '--no-proxy',
      '-P',
      mirror,
      site.url('/index.html'),
    ]).catch(() => {});
    const mirrored = readdirSync(mirror, { recursive: true }).filter((name) => name.endsWith('.html'));
    expect(mirrored.length).toBeGreaterThan(500);
    expect(pages.map(({ url }) => url).sort()).toEqual(mirrored.map((name) => site.url(`/${name}`)).sort());
    expect(pages.filter(({ outcome }) => outcome !== 'stored')).toEqual([]);

    const read = [];
    for (const name of readdirSync(join(store.store, 'warc'))) {
      for await (const record of new WARCParser(createReadStream(join(store.store, 'warc', name)))) {
        if (record.warcType !== 'response') continue;
        const body = Buffer.from(await record.readFully(true));
        read.push(body.equals(answerFromDisk(new URL(record.warcTargetURI).pathname).body));
      }
    }
    expect(read.length).toBeGreaterThan(pages.length);
    expect(read).not.toContain(false);

    const out = join(store.folder, 'site.warc');
    await crawl.export({ out });
    const archived = new Map((await readWarc(readFileSync(out))).map(({ url, body }) => [url, body]));
    const files = readdirSync(mirror, { recursive: true }).filter((name) => statSync(join(mirror, name)).isFile());
    expect(files.length).toBeGreaterThan(mirrored.length + 20);
    expect(
      files.filter((name) => !archived.get(site.url(`/${name}`))?.equals(readFileSync(join(mirror, name)))),
    ).toEqual([]);
  },
);
