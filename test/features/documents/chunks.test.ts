import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunksOf } from '../../../src/features/documents/chunks.ts';
import { serve } from '../../server/served.ts';
import { collect, describeOnBothStores, newStore } from '../../support/crawl.ts';
import { asPdf, draw, pdf } from '../../support/pdf.ts';
import { shell } from '../../support/shell.ts';
import { prose } from '../../support/site.ts';
import { changingSite, drain } from '../history/changing-site.ts';

const PAGE = 'https://example.com/a';
const split = (body, size = 2000, contentType = 'text/markdown', url = PAGE) =>
  chunksOf({ url, title: 'T', contentType, charset: 'utf-8', bytes: Buffer.from(body) }, size, { selector: 'body' });
const textsOf = async (body, size) => (await split(body, size)).map(({ markdown }) => markdown);

test('a chunk has its headings, and the anchor of the nearest that has one', async () => {
  const chunks = await split(
    `<body><p>Before.</p>
    <section id="guide"><span id="old-name"></span><h1>The <em>guide</em><a href="#guide">¶</a></h1>
    <h2 id="café au lait">Using <code>a_b*</code></h2><pre># no heading\nrun()</pre>
    <h3>No anchor</h3><p>Deep.</p>
    <a name="again"></a><h2>Notes</h2><p>First.</p><h2><span id="notes-2">Notes</span></h2><p>Second.</p>
    </section><h1>End</h1><p>Last.</p>`,
    2000,
    'text/html',
  );
  expect(chunks.map(({ url, headings, markdown }) => [url.slice(PAGE.length), headings, markdown])).toEqual([
    ['', [], 'Before.'],
    ['#caf%C3%A9%20au%20lait', ['The guide', 'Using a_b*'], expect.stringMatching(/^# The.*run\(\)\n```$/s)],
    ['#caf%C3%A9%20au%20lait', ['The guide', 'Using a_b*', 'No anchor'], '### No anchor\n\nDeep.'],
    ['#again', ['The guide', 'Notes'], '## Notes\n\nFirst.'],
    ['#notes-2', ['The guide', 'Notes'], '## Notes\n\nSecond.'],
    ['', ['End'], '# End\n\nLast.'],
  ]);
});

test('code and tables are split only when they alone are too long, and each part is whole Markdown', async () => {
  const code = `\`\`\`py\n${'call()\n\n'.repeat(10)}end()\n\`\`\``;
  const table = `| a | b |\n| --- | --- |${'\n| 1 | 2 |'.repeat(6)}`;
  const nested = `- Item\n\n${code.replace(/^(?=.)/gm, '  ')}`;
  const body = `${prose(1, 6)}\n\n${code}\n\n${table}`;
  expect(await textsOf(body, 100)).toEqual([prose(1, 6), code, table]);
  expect(await textsOf(nested, 122)).toEqual(['- Item', code]);
  const parts = await textsOf(`${code}\n\n${table}`, 50);
  for (const part of parts)
    expect(part).toMatch(/^```py\n[^`]+\n```$|^\| a \| b \|\n\| --- \| --- \|(\n\| 1 \| 2 \|)+$/);
  expect([/call/g, /\| 1/g].map((pattern) => parts.join().match(pattern).length)).toEqual([10, 6]);
});

test('JSON on one line is split between its records, and its letters can be read', async () => {
  const record = String.raw`{"name":"caf\u00e9 \ud83d\ude00 \u0022 \\u00e9"}`;
  const chunks = await split(`[${record},${record}]`, 60, 'application/json');
  const plain = String.raw`{"name":"café 😀 \u0022 \\u00e9"}`;
  expect(chunks.map(({ markdown }) => markdown.split('\n')[1])).toEqual([`[${plain},`, `${plain}]`]);
});

test('a rule alone is no chunk, and a heading without words is not listed', async () => {
  expect(await split('---\n\n## ![](a.png)\n\nText')).toMatchObject([{ headings: [] }]);
});

test('no text is lost, no chunk is too long, and no id is given twice', async () => {
  const piece = fc.constantFrom(
    'word',
    'Ends. ',
    ' ',
    '\n',
    '\n\n',
    '# ',
    '- ',
    '> ',
    '    ',
    '😀',
    '語。',
    '===',
    '[a b](c)',
  );
  const letters = (text) => text.replace(/[\s>]/g, '');
  await fc.assert(
    fc.asyncProperty(
      fc.array(piece, { maxLength: 150, size: 'max' }),
      fc.integer({ min: 20, max: 90 }),
      async (pieces, size) => {
        const chunks = await split(pieces.join(''), size);
        expect(letters(chunks.map(({ markdown }) => markdown).join(''))).toBe(letters(pieces.join('')));
        expect(chunks.filter(({ markdown }) => markdown.length > size || /^$|\p{Surrogate}/u.test(markdown))).toEqual(
          [],
        );
        expect(new Set(chunks.map(({ id }) => id)).size).toBe(chunks.length);
      },
    ),
  );
});

test('an edit gives new ids only near it, even in a long section, and another page has other ids', async () => {
  const paragraphs = Array.from({ length: 200 }, (_, i) => prose(i, 20 + (i % 7) * 5));
  const idsOf = async (list, url) => (await split(list.join('\n\n'), 2000, 'text/markdown', url)).map(({ id }) => id);
  const before = await idsOf(paragraphs);
  const after = await idsOf(['# New heading', prose('new', 70), ...paragraphs]);
  expect(before.length).toBeGreaterThan(30);
  expect(after.filter((id) => !before.includes(id)).length).toBeLessThan(3);
  expect((await idsOf(paragraphs, `${PAGE}2`)).filter((id) => before.includes(id))).toEqual([]);
});

const article = (...sections) =>
  `<main>${sections.map((name) => `<h2 id="${name}">${name}</h2><p>${prose(name)}</p>`).join('')}</main>`;
const linesOf = (text) => text.trimEnd().split('\n').map(JSON.parse);
const byId = (chunks) => Object.fromEntries(chunks.map((chunk) => [chunk.id, chunk]));

describeOnBothStores('chunks in the feed', (newStore) => {
  test('keep a consumer in step with the export', async () => {
    const store = newStore();
    const pages = { '/a': article('a', 'b', 'c'), '/b': article('d'), '/c': article('e'), '/d': article('f') };
    const { crawl, change } = await changingSite(store, pages);
    const index = {};
    async function sync() {
      const embedded = [];
      for (const { chunks, removedChunkIds } of await drain(crawl, { with: 'chunks' })) {
        for (const id of removedChunkIds) delete index[id];
        embedded.push(...chunks.filter(({ id }) => !index[id]).map(({ headings }) => headings.join()));
        Object.assign(index, byId(chunks));
      }
      const out = join(store.folder, 'chunks.jsonl');
      await crawl.export({ format: 'chunks', out });
      expect(index).toEqual(byId(linesOf(readFileSync(out, 'utf8'))));
      return embedded.sort().join('');
    }
    expect(await sync()).toBe('abcdef');
    await change({ '/a': article('x', 'a', 'c'), '/b': 410, '/c': article('f') });
    expect(await sync()).toBe('x');
    await change({ '/d': 410 });
    expect(await sync()).toBe('f');

    await crawl.archive({ keep: '0s' });
    const edited = (await collect(crawl.feed({ with: 'chunks' }))).findLast(({ url }) => url.endsWith('/a'));
    expect(edited).toMatchObject({ version: 2, removedChunkIds: null, chunks: { length: 3 } });
  });
});

test('the commands and the route give the same chunks, and say what they leave out', async () => {
  const store = newStore();
  const pages = {
    '/a': article('a').replace('</p>', ' <a href=/a>Again</a></p>'),
    '/a.pdf': asPdf(
      pdf([[draw('Tides', { y: 80, size: 20 }), draw('One page.', { y: 120 })], [], draw('Another page.', { y: 99 })]),
    ),
    '/blank.pdf': asPdf(pdf([[]])),
    '/a.zip': { headers: { 'content-type': 'application/zip' }, body: 'PK' },
  };
  const { crawl, site } = await changingSite(store, pages, { accept: '*/*' });
  const { run } = shell();
  const [exported, fed, tooSmall, misplaced] = await Promise.all(
    [
      ['export', '--format', 'chunks', '--chunk-size', '200', '--no-link-targets'],
      ['feed', '--with', 'chunks', '--chunk-size', '200', '--no-link-targets'],
      ['export', '--format', 'chunks', '--chunk-size', '0'],
      ['export', '--chunk-size', '200'],
    ].map((args) => run([...args, ...store.flags])),
  );
  const chunks = linesOf(exported.stdout);
  const common = { id: expect.stringMatching(/^[\da-f]{32}$/), title: 'Tides', headings: ['Tides'] };
  expect(chunks.filter(({ url }) => url.includes('.pdf'))).toEqual([
    { ...common, url: site.url('/a.pdf#page=1'), markdown: '# Tides\n\nOne page.' },
    { ...common, url: site.url('/a.pdf#page=3'), markdown: 'Another page.' },
  ]);
  expect(exported.stderr).toContain('/blank.pdf: this PDF has no text');
  expect(exported.stderr).toContain('/a.zip: it is left out');
  const { body } = await (await serve(crawl)).get('/v1/feed', { with: 'chunks', chunkSize: 200, linkTargets: false });
  for (const changes of [linesOf(fed.stdout), body.items]) {
    expect(byId(changes.flatMap((change) => change.chunks))).toEqual(byId(chunks));
  }
  expect(tooSmall).toMatchObject({ code: 2, stderr: expect.stringContaining('--chunk-size') });
  expect(misplaced).toMatchObject({ code: 2, stderr: expect.stringContaining('It is for chunks') });
});
