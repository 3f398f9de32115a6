// Measures false marks and recall of near-duplicate marking: node bench/near-duplicates.mjs [FOLDER_OF_HTML]
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { htmlReader } from '../dist/parse/document-readers.js';
import { isNearDuplicate } from '../dist/parse/fingerprint/near-duplicate.js';
import { readPage } from '../dist/parse/read-page.js';

const folder = process.argv[2] ?? '/usr/share/doc/python3.11/html';
const read = (markup) => readPage(Buffer.from(markup), 'html', 'text/html; charset=utf-8').fingerprint.near;
const sharesKey = (a, b) => a.keys.some((key) => b.keys.includes(key));
const marks = (a, b) => a !== null && b !== null && sharesKey(a, b) && isNearDuplicate(a.sketch, b.sketch);

// Edits go in the middle of the content, since marking ignores a page's header and footer.
function insert(markup, addition) {
  const later = markup.indexOf('<p>', markup.length / 2);
  const at = later >= 0 ? later : markup.lastIndexOf('</body>');
  return markup.slice(0, at) + addition + markup.slice(at);
}

const date = (n) => new Date(Date.UTC(2020, 0, 1 + n * 41)).toLocaleDateString('en-GB', { dateStyle: 'long' });
const advertisement = (n, length) =>
  `<div>${Array.from({ length }, (_, word) => `offer${n}x${word}`).join(' ')} <a href="/ad">Buy now</a></div>`;
const EDITS = {
  'a changed date on its own line': (markup, n) => insert(markup, `<p>Updated ${date(n)}</p>`),
  'a changed date in a sentence': (markup, n) =>
    insert(markup, `<p>This page was last checked on ${date(n)} by the people who look after it.</p>`),
  'an added advertisement of 20 words': (markup, n) => (n % 2 ? insert(markup, advertisement(n, 18)) : markup),
  'a changed advertisement of 10 words': (markup, n) => insert(markup, advertisement(n, 8)),
  'a changed advertisement of 25 words': (markup, n) => insert(markup, advertisement(n, 23)),
};

const pages = readdirSync(folder, { recursive: true })
  .filter((name) => name.endsWith('.html'))
  .sort()
  .map((name) => {
    const markup = readFileSync(join(folder, name), 'utf8');
    return {
      name,
      markup,
      near: read(markup),
      wordCount: htmlReader.text({ bytes: Buffer.from(markup), charset: 'utf-8' }).split(/\s/).length,
    };
  });
const comparable = pages.filter(({ near }) => near !== null);
console.log(`${pages.length} pages, ${comparable.length} with enough prose to compare`);

const pairs = comparable.flatMap((a, index) => comparable.slice(0, index).map((b) => [a, b]));
const confirmed = pairs.filter(([a, b]) => isNearDuplicate(a.near.sketch, b.near.sketch));
console.log(`${pairs.length} pairs, ${pairs.filter(([a, b]) => sharesKey(a.near, b.near)).length} share a key`);
console.log(`False marks, comparing every pair: ${confirmed.length}`);
for (const [a, b] of confirmed) console.log(`  ${a.name} and ${b.name}`);

const long = pages.filter(({ wordCount }) => wordCount >= 500);
for (const [name, edit] of Object.entries(EDITS)) {
  const found = pages.filter(({ markup }, n) => marks(read(edit(markup, 2 * n)), read(edit(markup, 2 * n + 1))));
  const recall = (among) =>
    `${((100 * among.filter((page) => found.includes(page)).length) / among.length).toFixed(1)}%`;
  console.log(`Recall with ${name}: ${recall(pages)}; ${recall(long)} of the ${long.length} longer pages`);
}
