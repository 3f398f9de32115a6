import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../../src/app/open-context.ts';
import { createS3Client } from '../../../src/blobs/s3/client.ts';
import { purgeVersions } from '../../../src/features/complaints/purge/purge.ts';
import { decodeEntries } from '../../../src/store/past-outcomes.ts';
import { foundOnSql, urlSql } from '../../../src/store/short-urls.ts';
import { collect, describeOnBothStores, newStore as newFolderStore, outcomesOf } from '../../support/crawl.ts';
import { moreRequests, startEndlessSite, startWorkers, until } from '../../support/running.ts';
import { describeWith } from '../../support/servers.ts';
import { links, page, startSite } from '../../support/site.ts';

async function image(background) {
  const body = await sharp({ create: { width: 400, height: 300, channels: 3, background } })
    .png()
    .toBuffer();
  return { headers: { 'content-type': 'image/png' }, body };
}

const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.gz'))
    .map((name) => gunzipSync(readFileSync(join(folder, name))).toString('latin1'))
    .join('');

/** Every row of every table that can hold a URL, as text. */
async function tablesOf(store) {
  const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
  const db = await context.database();
  const names =
    'urls past_outcomes versions attempts changes robots traps hosts inbox scopes blocks contents files media_uses';
  const tables = {};
  const wholeUrls = {
    urls: `, ${urlSql('t')} AS url, ${foundOnSql('t')} AS found_on`,
    attempts: `, ${urlSql('t')} AS url`,
  };
  for (const name of names.split(' ')) {
    const rows = await db.all(`SELECT t.* ${wholeUrls[name] ?? ''} FROM ${name} t`);
    tables[name] = rows.map((row) => JSON.stringify(row)).sort();
  }
  const totals = await db.all('SELECT * FROM counts');
  await context.close();
  const uncounted = {};
  function count({ cycle, outcome, reason }, hasContent, column, by) {
    const group = `${column} ${cycle} ${outcome} ${reason ?? ''} ${Boolean(hasContent)}`;
    uncounted[group] = (uncounted[group] ?? 0) + by;
  }
  for (const url of tables.urls.map((row) => JSON.parse(row))) count(url, url.content_hash, 'latest', 1);
  for (const past of tables.past_outcomes.flatMap((row) => decodeEntries(JSON.parse(row).entries)))
    count(past, past.version, 'past', 1);
  for (const total of totals)
    for (const column of ['latest', 'past']) count(total, total.has_content, column, -total[column]);
  expect(Object.entries(uncounted).filter(([, urls]) => urls !== 0)).toEqual([]);
  return tables;
}

describeOnBothStores('block --purge', (newStore) => {
  test('removes versions, media and bodies, keeps what others share, and tells the feed', async () => {
    const cdn = await startSite({ '/own.png': await image('red'), '/both.png': await image('blue') }, { host: 4 });
    const images = (...paths) => paths.map((path) => `<img src="${cdn.url(path)}">`).join('');
    const pages = { '/': page('firstsecret', '/shared') + images('/own.png', '/both.png'), '/shared': page('common') };
    const site = await startSite(pages, { host: 2 });
    const other = await startSite({ '/': links('/copy') + images('/both.png'), '/copy': page('common') }, { host: 3 });
    const store = newStore();
    const options = { blobs: join(store.folder, 'bodies'), media: 'images', index: true };
    await store.crawl(site.url(), options);
    pages['/'] = pages['/'].replace('firstsecret', 'secondsecret');
    const crawl = await store.crawl([site.url(), other.url()], { ...options, cycle: 'second' });
    expect(await crawl.history(site.url())).toHaveLength(2);
    expect(bytesIn(options.blobs)).toMatch(/firstsecret/);
    const { cursor } = await crawl.changes();

    const before = await tablesOf(store);
    const preview = await crawl.block(site.hostname, { purge: true, forget: true, dryRun: true });
    expect(preview).toMatchObject({ dryRun: true, forgotten: 2 });
    expect(await tablesOf(store)).toEqual(before);

    const { purged } = await crawl.block(site.hostname, { reason: 'takedown', purge: true });
    expect(preview.purged).toEqual(purged);
    expect(purged.urls).toBe(3);
    expect(bytesIn(options.blobs)).not.toMatch(/firstsecret|secondsecret/);
    expect(await outcomesOf(crawl, site)).toMatchObject({ '/': 'skipped blocked', '/shared': 'skipped blocked' });
    expect(await crawl.history(site.url())).toEqual([]);
    expect(await crawl.search('secondsecret')).toEqual([]);
    expect((await collect(crawl.media())).map(({ url }) => url)).toEqual([cdn.url('/both.png')]);
    expect(await (await crawl.page(other.url('/copy'))).html()).toBe(page('common'));
    expect(await crawl.verify()).toMatchObject({ ok: true });
    const removed = (await crawl.changes({ after: cursor })).changes.filter(({ change }) => change === 'removed');
    expect(removed.map(({ url, reason }) => `${url} ${reason}`).sort()).toEqual([
      `${site.url()} blocked`,
      `${site.url('/shared')} blocked`,
    ]);
    expect(JSON.stringify(await collect(crawl.feed({ with: ['text'] })))).not.toMatch(/secret/);
    expect(JSON.stringify(await collect(crawl.records({ all: true, cycle: '1' })))).not.toMatch(/secret/);
    expect((await crawl.block(site.hostname, { purge: true })).purged).toEqual({ urls: 0, bodies: 0 });
  });

  test('--forget leaves the URLs only in the removals of the feed, and the counts stay right', async () => {
    const other = await startSite({ '/': page('other'), '/copy': page('common') }, { host: 3 });
    const pages = { '/': page('first', '/shared', '/missing', other.url('/far')), '/shared': page('common') };
    const site = await startSite(pages, { host: 2 });
    const store = newStore();
    await store.crawl(site.url(), { index: true });
    pages['/'] = pages['/'].replace('first', 'second');
    const crawl = await store.crawl([site.url(), other.url(), other.url('/copy')], { cycle: 'second' });
    const { cursor } = await crawl.changes();

    const result = await crawl.block(site.hostname, { purge: true, forget: true });
    expect(result).toMatchObject({ purged: { urls: 2 }, forgotten: 3, remaining: [] });
    const { changes, blocks, ...rest } = await tablesOf(store);
    const isOfSite = (row) => row.includes(`:"${site.hostname}"`) || row.includes(site.origin);
    expect(Object.values(rest).flat().filter(isOfSite)).toEqual([]);
    expect(changes.filter((row) => row.includes(site.hostname))).toHaveLength(2);
    expect(rest.attempts.join()).toContain(other.hostname);
    const news = (await crawl.changes({ after: cursor })).changes.filter(({ change }) => change === 'removed');
    expect(news.map(({ url }) => url).sort()).toEqual([site.url(), site.url('/shared')]);
    expect(news[0]).toMatchObject({ reason: 'blocked', duplicateOf: null, seed: false, hasContent: false });
    expect(await crawl.search('other')).toHaveLength(1);
    expect(await crawl.verify()).toMatchObject({ ok: true });
    expect(await crawl.block(site.hostname, { purge: true, forget: true })).toMatchObject({ forgotten: 0 });

    await crawl.unblock(site.hostname);
    await store.crawl(site.url());
    expect(await outcomesOf(crawl, site)).toMatchObject({ '/': 'stored' });
  });

  test('--forget of a path reaches waiting links and many rows, and spares the rest of the site', async () => {
    const many = Array.from({ length: 2500 }, (_, i) => `/private/${i}`);
    const site = await startSite({ '/': links('/public', ...many), '/public': page('public') });
    const store = newStore();
    const crawl = await store.crawl(site.url(), { maxPages: 1 });
    const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
    const mail = [
      { url: site.url('/private/late'), foundOn: null },
      { url: site.url('/late'), foundOn: site.url('/private/1') },
    ];
    const insert = 'INSERT INTO inbox (id, host, cycle, urgent, links) VALUES (1000, ?, 1, 0, ?)';
    await (await context.database()).run(insert, [site.hostname, JSON.stringify(mail)]);
    await context.close();
    expect(await crawl.block(site.url('/private/'), { purge: true, forget: true })).toMatchObject({ forgotten: 2500 });
    const { blocks, ...rest } = await tablesOf(store);
    expect(JSON.stringify(rest)).not.toContain('/private/');
    expect([rest.urls, rest.robots, rest.scopes, rest.hosts, rest.inbox].map((rows) => rows.length)).toEqual([
      2, 1, 1, 1, 1,
    ]);
  });

  test('--forget of a pattern finds its attempts among many, on every host', async () => {
    const store = newStore();
    const crawl = await store.open();
    await crawl.seed(['http://a.test/']);
    const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
    onTestFinished(() => context.close());
    const db = await context.database();
    // Batches end in the middle of a minute, and of a host.
    const rows = Array.from({ length: 4000 }, (_, i) => ({
      host: `h${Math.floor(i / 2700)}.test`,
      url: `P/${i % 2 ? 'private' : 'public'}/${i}`,
      at: 1_000_000 + 1000 * Math.floor(i / 7),
    }));
    const sql = `INSERT INTO attempts (host, key, short_url, cycle, worker, started_at, duration_ms, sent, status, error, bytes)
                 SELECT r.host, '', r.url, 1, 'w', r.at, 0, 1, 200, '', 2 FROM rows r`;
    await db.transaction((tx) => tx.bulk({ columns: { host: 'text', url: 'text', at: 'bigint' }, sql }, rows));
    await crawl.block('/private/*', { purge: true, forget: true });
    const left = await db.all('SELECT url FROM crawl_attempts');
    expect(left.map(({ url }) => url.split('/')[3])).toEqual(Array(2000).fill('public'));
  });

  test.each([
    ['site', 'http://www.site.localhost/'],
    ['domain', 'http://blog.site.localhost/'],
  ])('--forget of a prefix leaves in --scope %s the seed %s, which it does not match', async (scope, spared) => {
    const store = newStore();
    const crawl = await store.open({ scope });
    await crawl.seed(['http://site.localhost/', spared]);
    expect(await crawl.block('http://site.localhost/', { purge: true, forget: true })).toMatchObject({ forgotten: 1 });
    expect(await crawl.why(`${spared}next`)).toMatchObject({ outcome: null, reason: null });
    await crawl.block('site.localhost', { purge: true, forget: true });
    expect((await tablesOf(store)).scopes).toEqual([]);
  });

  test('finishes when it is run again after an interruption', async () => {
    const site = await startSite({ '/': page('secret') });
    const store = newStore();
    const blobs = join(store.folder, 'bodies');
    const crawl = await store.crawl(site.url(), { blobs });
    const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
    await purgeVersions(context, await crawl.block(site.hostname));
    await context.close();
    expect(bytesIn(blobs)).toMatch(/secret/);
    expect((await crawl.block(site.hostname, { purge: true })).purged).toEqual({ urls: 0, bodies: 1 });
    expect(bytesIn(blobs)).toBe('');
  });

  test('leaves nothing behind while workers run, not even an answer that was under way', async () => {
    let answer = (_html) => {};
    const late = () =>
      new Promise((resolve) => {
        answer = resolve;
      });
    const site = await startSite({ '/': page('home', '/late'), '/late': late }, { host: 2 });
    const other = await startEndlessSite(3);
    const { operator, stopWorkers } = await startWorkers(newStore(), [site.url(), other.url()], { delay: '20ms' });
    await until(() => expect(site.paths()).toContain('/late'));
    expect((await operator.block(site.url('/*'), { purge: true })).purged).toEqual({ urls: 1, bodies: 1 });
    answer(page('late'));
    await moreRequests(other, 5);
    await stopWorkers();
    expect(await collect(operator.records({ host: site.hostname }))).toEqual([]);
    expect(await operator.verify()).toMatchObject({ ok: true });
  });
});

test.each([{ forget: true }, { dryRun: true }, { purge: true, dryrun: true }])(
  '%j is refused, and blocks nothing',
  async (options) => {
    const crawl = await newFolderStore().crawl((await startSite({ '/': page('home') })).url());
    await expect(crawl.block('example.com', options)).rejects.toMatchObject({ code: 'invalid-usage' });
    expect(await crawl.blocks()).toEqual([]);
  },
);

describeWith(['s3'], 'block --purge with bodies in S3', (servers) => {
  test('deletes the old versions in a versioned bucket, and says which are locked', async () => {
    const client = await createS3Client({});
    onTestFinished(() => client.destroy());
    const Bucket = `${servers.s3.bucket}-locked`;
    await client.createBucket({ Bucket, ObjectLockEnabledForBucket: true });
    const versions = async () => (await client.listObjectVersions({ Bucket })).Versions ?? [];
    async function contents() {
      const texts = [];
      for (const { Key, VersionId } of await versions()) {
        texts.push(gunzipSync(await (await client.getObject({ Bucket, Key, VersionId })).Body.transformToByteArray()));
      }
      return texts.join('');
    }
    const site = await startSite({ '/a': page('firstsecret'), '/b': page('secondsecret'), '/c': page('public') });
    const crawl = await newFolderStore().crawl(
      ['/a', '/b', '/c'].map((path) => site.url(path)),
      { blobs: `s3://${Bucket}/crawl` },
    );

    expect(await crawl.block(site.url('/a'), { purge: true })).toMatchObject({ objectVersions: 1, remaining: [] });
    expect(await contents()).not.toContain('firstsecret');

    const held = await versions();
    const hold = (Status) =>
      Promise.all(
        held.map(({ Key, VersionId }) => client.putObjectLegalHold({ Bucket, Key, VersionId, LegalHold: { Status } })),
      );
    await hold('ON');
    expect((await crawl.block(site.url('/b'), { purge: true })).remaining).toEqual([
      expect.stringMatching(/^Deleted bodies remain.*Object Lock/),
    ]);
    await hold('OFF');
    expect(await crawl.block(site.url('/b'), { purge: true, dryRun: true })).toMatchObject({ objectVersions: 1 });
    expect(await contents()).toContain('secondsecret');
    expect(await crawl.block(site.url('/b'), { purge: true })).toMatchObject({ objectVersions: 1, remaining: [] });
    expect(await contents()).not.toContain('secret');
    expect(await crawl.verify()).toMatchObject({ ok: true });
  });

  test('finds a page whose commit was being put off', async () => {
    const site = await startSite({ '/a': page('secret'), '/b': () => new Promise(() => {}) }, { host: 2 });
    const options = { count: 1, blobs: `${servers.s3.url}/purge`, sitemaps: false };
    const { operator } = await startWorkers(newFolderStore(), [site.url('/a'), site.url('/b')], options);
    await until(() => expect(site.paths()).toEqual(['/a', '/b']));
    expect((await operator.block(site.url('/a'), { purge: true })).purged).toEqual({ urls: 1, bodies: 1 });
  });
});
