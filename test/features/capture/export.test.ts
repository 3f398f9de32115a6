import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { openCrawl } from '../../../src/index.ts';
import { describeOnBothStores, newStore } from '../../support/crawl.ts';
import { inTurn, page, startSite } from '../../support/site.ts';
import { readWarc, sha256 } from './read-warc.ts';
import { css, file, html, KEEP, png, startArchivedSite } from './site.ts';

async function exported(crawl, { folder }, options = {}) {
  const out = join(folder, 'out.warc.gz');
  await crawl.export({ out, ...options });
  return readWarc(readFileSync(out));
}

const summary = (records, site) => records.map(({ url, status }) => `${status} ${url.replace(site.origin, '')}`).sort();
const at = (records, url) => records.filter((record) => record.url === url);

async function crawlAgain(crawl) {
  await crawl.recrawl();
  await crawl.work();
}

describeOnBothStores('an archive', (newStore) => {
  it('holds each exchange, now and by cycle, until it is too old or is purged', { timeout: 120_000 }, async () => {
    const { site, cdn, pages } = await startArchivedSite();
    pages['/new'] = inTurn({ status: 503, body: 'Busy.' }, pages['/new']);
    pages['/old'].headers['set-cookie'] = 'session=cookie-value';
    const other = await startSite(
      { '/': `${page('Other')}<link rel=preload href=${cdn.url('/font.woff')}>` },
      { host: 3 },
    );
    const store = newStore();
    const header = ['Authorization: Bearer header-value', 'X-Team: archive'];
    const crawl = await store.crawl([site.url(), other.url()], { ...KEEP, header });

    const first = await exported(crawl, store);
    const asked = [site, cdn, other].flatMap(({ requests, url }) => requests.map(({ path }) => url(path)));
    expect(first.map(({ url }) => url).sort()).toEqual(asked.filter((url) => url !== site.url('/hidden')).sort());
    expect(summary(first, site)).toEqual(expect.arrayContaining(['301 /old', '404 /missing', '503 /new', '200 /new']));
    expect(`${at(first, site.url('/missing'))[0].body}`).toBe('No such page.');
    expect(`${at(first, site.url('/app.js'))[0].body}`).toBe('run()');
    const twins = ['a', 'b'].map((name) => at(first, site.url(`/twin-${name}`))[0]);
    expect(twins.map(({ type }) => type).sort()).toEqual(['response', 'revisit']);
    expect(twins.map(({ head }) => /x-twin: (.)/.exec(head)[1])).toEqual(['a', 'b']);
    const { request } = at(first, site.url('/new'))[0];
    expect(request.head).toMatch(
      /^GET \/new HTTP\/1.1\r\n.*Authorization: \*\*\*\r\nX-Team: archive\r\nCookie: \*\*\*/s,
    );
    expect(first.map((each) => each.request.head).join()).not.toMatch(/header-value|cookie-value/);
    const ofSite = await exported(crawl, store, { host: site.hostname });
    expect(summary(ofSite, site)).toEqual(
      summary(
        first.filter(({ url }) => !url.startsWith(other.origin)),
        site,
      ),
    );

    pages['/site.css'] = css(`@import "${cdn.url('/font.css')}"; body{color:red}`);
    pages['/frame'] = 410;
    pages['/small.png'] = 500;
    await crawlAgain(crawl);
    const second = await exported(crawl, store);
    expect(at(second, site.url('/site.css')).map(({ body }) => `${body}`)).toEqual([expect.stringContaining('red')]);
    expect(summary(at(second, site.url('/frame')), site)).toEqual(['410 /frame']);
    expect(new Set(summary(at(second, site.url('/small.png')), site))).toEqual(
      new Set(['200 /small.png', '500 /small.png']),
    );
    const [home, revisit] = at(second, site.url());
    expect([home.status, revisit.status, revisit.field('WARC-Refers-To')]).toEqual([200, 304, home.id]);
    expect(revisit.field('WARC-Profile')).toMatch(/server-not-modified$/);
    const past = await exported(crawl, store, { cycle: '1' });
    expect(summary(past, site)).toEqual(summary(first, site));
    expect(`${at(past, site.url('/site.css'))[0].body}`).toContain('back.png');

    const cold = await crawl.archive({ to: join(store.folder, 'cold'), olderThan: 0, grace: 0 });
    // The old style sheet, the frame and the 503.
    expect(cold.moved.bodies).toBe(3);
    expect(summary(await exported(crawl, store, { cycle: '1' }), site)).toEqual(summary(first, site));
    expect((await crawl.archive({ keep: 0, grace: 0 })).deleted.bodies).toBe(3);
    expect(summary(await exported(crawl, store), site)).toEqual(summary(second, site));

    const isFolder = store.schema === undefined;
    if (isFolder) {
      const copy = await openCrawl({ store: (await crawl.backup(join(store.folder, 'copy'))).to });
      expect(summary(await exported(copy, store), site)).toEqual(summary(second, site));
      expect(await copy.verify().finally(() => copy.close())).toMatchObject({ ok: true });
    }

    const planned = await crawl.block(site.hostname, { purge: true, dryRun: true });
    expect((await crawl.block(site.hostname, { purge: true })).purged).toEqual(planned.purged);
    const left = new Set((await exported(crawl, store)).map(({ url }) => url));
    expect(left).toEqual(
      new Set([other.url(), other.url('/robots.txt'), cdn.url('/robots.txt'), cdn.url('/font.woff')]),
    );
    // Of the four, only the 404 for robots.txt has no body.
    if (isFolder) expect((await crawl.backup(join(store.folder, 'rest'))).bodies).toBe(3);
    expect(await crawl.verify()).toMatchObject({ ok: true });
  });
});

describe('an archive', () => {
  it('has versions from before the flag, and fetches them whole when it is given', async () => {
    const pages = { '/': html(`${page('Home', '/a')}<img src=/a.png>`), '/a': html(page('A')), '/a.png': png('a') };
    const site = await startSite(pages);
    const store = newStore();
    await (await store.crawl(site.url())).close();
    const crawl = await store.open({ keepAssets: true, exclude: '/a' });
    await crawlAgain(crawl);
    const records = await exported(crawl, store);
    expect(summary(records, site)).toEqual(['200 /', '200 /a', '200 /a.png', '404 /robots.txt']);
    expect(records.filter(({ request }) => !request).map(({ url }) => url)).toEqual([site.url('/a')]);
  });

  it('gives a shared body in the coding of each reply, streams a large one, and is packed as a WACZ', async () => {
    const text = 'shared '.repeat(100);
    const large = Buffer.alloc(5 * 2 ** 20, 7);
    const site = await startSite({
      '/': `${page('Home')}<script src=/coded.js></script><script src=/plain.js></script><video src=/film></video>`,
      '/coded.js': file('text/javascript', gzipSync(text), { 'content-encoding': 'gzip' }),
      '/plain.js': file('text/javascript', text),
      '/film': file('video/mp4', large),
    });
    const store = newStore();
    const crawl = await store.crawl(site.url(), { keepAssets: true });
    const out = join(store.folder, 'site.wacz');
    expect(await crawl.export({ out })).toEqual({ format: 'wacz', records: 5, files: [out], cutShort: false });
    const unpacked = join(store.folder, 'unpacked');
    execFileSync('python3', ['-m', 'zipfile', '-e', out, unpacked]);
    const read = (path) => readFileSync(join(unpacked, path));

    const manifest = JSON.parse(read('datapackage.json'));
    expect(manifest).toMatchObject({ profile: 'data-package', wacz_version: '1.1.1', mainPageUrl: site.url() });
    expect(JSON.parse(read('datapackage-digest.json')).hash).toBe(sha256(read('datapackage.json')));
    const paths = readdirSync(unpacked, { recursive: true }).filter((path) => /\/.*\./.test(path));
    expect(manifest.resources.map(({ path }) => path).sort()).toEqual(paths.sort());
    for (const { path, hash, bytes } of manifest.resources)
      expect([hash, bytes]).toEqual([sha256(read(path)), read(path).length]);
    const listed = `${read('pages/pages.jsonl')}`.trim().split('\n').map(JSON.parse);
    expect(listed).toMatchObject([
      { format: 'json-pages-1.0' },
      { url: site.url(), title: 'Home', ts: manifest.mainPageDate },
    ]);

    const warc = read('archive/data.warc.gz');
    const bodies = {};
    for (const line of `${gunzipSync(read('indexes/index.cdx.gz'))}`.trim().split('\n')) {
      const { url, offset, length } = JSON.parse(line.slice(line.indexOf('{')));
      const records = await readWarc(warc.subarray(Number(offset), Number(offset) + Number(length)));
      expect(records.map((record) => record.url)).toEqual([url]);
      bodies[url.replace(site.origin, '')] = sha256(records[0].body);
    }
    expect(bodies).toMatchObject({ '/coded.js': sha256(text), '/plain.js': sha256(text), '/film': sha256(large) });

    const { size } = statSync(out);
    for (const name of readdirSync(join(store.store, 'warc')))
      execFileSync('truncate', ['-s', '100', join(store.store, 'warc', name)]);
    await expect(crawl.export({ out })).rejects.toMatchObject({ code: 'body-unreadable' });
    expect(statSync(out).size).toBe(size);
    const { problems } = await crawl.verify();
    expect(problems).toContainEqual(expect.objectContaining({ url: site.url('/plain.js'), version: 0 }));
  });
});
