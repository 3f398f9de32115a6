import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { WARCParser } from 'warcio';
import { readS3Object } from '../../../src/blobs/s3/objects.ts';
import { collect, describeOnBothStores, filledStore, sha256 } from '../../support/filled-store.ts';
import { describeWith } from '../../support/servers.ts';

const HOME = `<title>Home</title><nav><a href="/menu">Menu</a></nav><main><h1>Trowels</h1><p class="price">12.50</p>
<img src="/t.png"></main><script type="application/ld+json">{"@type":"Product"}</script>`;

async function withSite(store) {
  await store.addPage('http://a.test/', HOME, { title: '=1+1' }, { gzip: true });
  await store.addPage('http://a.test/copy', HOME, { outcome: 'duplicate', duplicate_of: 'http://a.test/' });
  await store.addPage('http://b.test/notes', 'plain notes', {}, { type: 'text/plain' });
  await store.add('http://b.test/queued');
  return store;
}

const jsonLines = (bytes) =>
  String(bytes)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function readWarc(source) {
  const records = [];
  for await (const record of new WARCParser(source)) {
    const payload = await record.readFully(false);
    const header = (name) => record.warcHeader(name);
    records.push({ type: record.warcType, url: record.warcTargetURI, payload, header });
  }
  return records;
}

describeOnBothStores('export', (newStore) => {
  test('adds extras and fields from the stored bodies', async () => {
    const { crawl, folder } = await withSite(await newStore());
    const out = join(folder, 'pages.jsonl.gz');
    const field = ['price=.price', 'image=img@src'];
    await crawl.export({ out, all: true, with: 'text,html,markdown,links,headers,jsonld', field });
    const byUrl = Object.fromEntries(jsonLines(gunzipSync(readFileSync(out))).map((record) => [record.url, record]));
    expect(byUrl['http://a.test/']).toMatchObject({
      text: expect.stringContaining('Trowels'),
      html: HOME,
      markdown: expect.stringContaining('# Trowels'),
      links: [{ url: 'http://a.test/menu', text: 'Menu' }],
      headers: { 'content-type': 'text/html', 'transfer-encoding': 'chunked' },
      jsonld: [{ '@type': 'Product' }],
      fields: { price: '12.50', image: 'http://a.test/t.png' },
    });
    expect(byUrl['http://b.test/notes']).toMatchObject({ text: 'plain notes', links: null, fields: { price: null } });
    expect(byUrl['http://b.test/queued']).toMatchObject({ text: null, headers: null, fields: { image: null } });
  });

  test('warcio reads a WARC back, with true digests, a revisit for the duplicate, and a true index', async () => {
    const { crawl, folder } = await withSite(await newStore());
    const { files } = await crawl.export({ out: join(folder, 'site.warc.gz') });
    expect(files).toEqual([join(folder, 'site.warc.gz'), join(folder, 'site.cdxj')]);
    const records = await readWarc(createReadStream(files[0]));
    expect(records.map(({ type }) => type).sort()).toEqual(['response', 'response', 'revisit', 'warcinfo']);
    for (const { payload, header } of records.filter(({ type }) => type === 'response')) {
      expect(header('WARC-Payload-Digest')).toBe(`sha256:${sha256(payload)}`);
    }
    const [home, copy] = ['http://a.test/', 'http://a.test/copy'].map((url) =>
      records.find((each) => each.url === url),
    );
    expect(String(gunzipSync(home.payload))).toBe(HOME);
    expect(['WARC-Refers-To-Target-URI', 'WARC-Refers-To-Date', 'WARC-Payload-Digest'].map(copy.header)).toEqual(
      ['WARC-Target-URI', 'WARC-Date', 'WARC-Payload-Digest'].map(home.header),
    );
    const index = readFileSync(files[1], 'utf8').trim().split('\n');
    expect(index).toHaveLength(3);
    for (const line of index) {
      const { url, offset, length } = JSON.parse(line.slice(line.indexOf('{')));
      const member = readFileSync(files[0]).subarray(Number(offset), Number(offset) + Number(length));
      expect(await readWarc([member])).toMatchObject([{ url }]);
    }
  });

  test('a duplicate whose original is filtered out gets the whole response', async () => {
    const { crawl, folder } = await withSite(await newStore());
    const { files } = await crawl.export({ out: join(folder, 'copies.warc'), outcome: 'duplicate' });
    expect(readFileSync(files[0], 'latin1')).toMatch(/^WARC\/1.1/);
    expect(await readWarc(createReadStream(files[0]))).toMatchObject([{ type: 'warcinfo' }, { type: 'response' }]);
  });
});

test('the extension chooses the format, and --split-size makes whole parts', async () => {
  const { crawl, folder } = await withSite(await filledStore());
  const csv = await crawl.export({ out: join(folder, 'a.csv'), splitSize: '600B' });
  expect(csv.files.length).toBeGreaterThan(1);
  const rows = csv.files.flatMap((file) => parse(readFileSync(file), { columns: true }));
  expect(rows.map(({ title }) => title).sort()).toEqual(['', '', "'=1+1"]);
  const parquet = await crawl.export({ out: join(folder, 'a.parquet'), with: 'links', field: 'price=.price' });
  expect([parquet.records, readFileSync(parquet.files[0], 'latin1').slice(-4)]).toEqual([3, 'PAR1']);
});

test('Markdown leaves out duplicates, rewrites nothing unchanged, and prunes only pages that are gone', async () => {
  const { crawl, folder, update } = await withSite(await filledStore());
  const options = { format: 'markdown', out: join(folder, 'md'), prune: true, content: '.price' };
  expect((await crawl.export(options)).markdown).toEqual({ written: 2, unchanged: 0, pruned: 0 });
  const home = join(options.out, 'a.test', readdirSync(join(options.out, 'a.test'))[0]);
  expect(readFileSync(home, 'utf8')).toMatch(/---\n\n12\.50\n?$/);
  expect((await crawl.export({ ...options, host: 'a.test' })).markdown).toEqual({
    written: 0,
    unchanged: 1,
    pruned: 0,
  });
  await update('http://b.test/notes', { outcome: 'gone', content_hash: null });
  expect((await crawl.export(options)).markdown).toEqual({ written: 0, unchanged: 1, pruned: 1 });
  expect(statSync(home).isFile()).toBe(true);
});

test.each([
  [{ format: 'xml' }, '--format takes'],
  [{ with: 'txt' }, '--with takes'],
  [{ field: 'price' }, 'The field "price"'],
  [{ field: ['a=p', 'a=b'] }, 'twice'],
  [{ format: 'warc', with: 'text' }, '--with does not go'],
  [{ prune: true }, '--prune does not go'],
  [{ content: 'main' }, '--content needs'],
  [{ format: 'markdown', content: 'p[' }, 'selector'],
  [{ splitSize: 'big' }, '--split-size takes'],
  [{ since: '2026-03-02', until: '2026-03-01' }, 'later than'],
])('%j is refused before anything is written', async (options, cause) => {
  const { crawl, folder } = await filledStore();
  const refusal = { code: 'invalid-usage', message: expect.stringContaining(cause) };
  await expect(crawl.export({ out: join(folder, 'new', 'out'), ...options })).rejects.toMatchObject(refusal);
  expect(existsSync(join(folder, 'new'))).toBe(false);
});

test('an export that is aborted leaves no file', async () => {
  const { crawl, folder } = await withSite(await filledStore());
  await expect(crawl.export({ out: join(folder, 'new', 'out'), signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
  expect(readdirSync(join(folder, 'new'))).toEqual([]);
});

describeWith(['s3'], 'export to S3', (servers) => {
  test('writes objects, and a WARC index beside them', async () => {
    const { crawl } = await withSite(await filledStore());
    const read = async (url) => Buffer.concat(await collect(await readS3Object(url)));
    await crawl.export({ out: `${servers.s3.url}/pages.jsonl` });
    expect(jsonLines(await read(`${servers.s3.url}/pages.jsonl`))).toHaveLength(3);
    await crawl.export({ out: `${servers.s3.url}/site.warc.gz`, splitSize: '1MB' });
    expect(await readWarc([await read(`${servers.s3.url}/site-00001.warc.gz`)])).toHaveLength(4);
    expect(String(await read(`${servers.s3.url}/site.cdxj`))).toContain('site-00001.warc.gz');
    await expect(crawl.export({ out: 's3://no-such-bucket/' })).rejects.toThrow(/names no object/);
  });
});
