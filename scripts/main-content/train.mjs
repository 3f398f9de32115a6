// Trains the model that chooses a page's main content, and writes it into src/. It never reads a held-out site.
// Usage: npm run build && node scripts/main-content/train.mjs FOLDER, where FOLDER is as dataset.mjs describes.
import { writeFileSync } from 'node:fs';
import { chooseIndex, decide } from '../../dist/parse/main-content/decide.js';
import { hashOf } from '../../dist/parse/main-content/words.js';
import { CREDIT, mean, overlap, printScores, readPages } from './dataset.mjs';
import { DISGUISES } from './disguises.mjs';
import { examplesOf } from './examples.mjs';
import { fit } from './fit.mjs';

const MODEL = new URL('../../src/parse/main-content/model.json', import.meta.url);

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: node scripts/main-content/train.mjs FOLDER');
  process.exit(2);
}

const pages = [];
const spellings = new Map();
for (const page of readPages(folder)) {
  if (page.heldOut) continue;
  pages.push(...examplesOf(page));
  const words = [...(page.html.match(/[A-Z]*[a-z]+|[A-Z]+/g) ?? []), ...(page.html.match(/<[a-z][\w-]*/g) ?? [])];
  for (const word of new Set(words)) {
    const hash = hashOf(word.toLowerCase());
    // Of words with one hash, the shortest is the likeliest. The copy lets go of the page that it was cut from.
    if (!(spellings.get(hash)?.length <= word.length)) spellings.set(hash, Buffer.from(word.toLowerCase()).toString());
  }
}

const { vocabulary, trees, chances } = fit(pages);
const words = [...vocabulary]
  .filter(([hash]) => spellings.has(hash))
  .map(([hash, weights]) => [spellings.get(hash), ...weights.map((weight) => Number(weight.toFixed(2)))])
  .sort(([a], [b]) => (a < b ? -1 : 1));
const lines = (items) => `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
writeFileSync(
  MODEL,
  `{\n"trainedOn": ${JSON.stringify(CREDIT)},\n"words": ${lines(words)},\n"trees": ${lines(trees)}\n}\n`,
);

const scored = pages.map((page, at) => {
  const kept = chooseIndex(page.layout) ?? decide(page.layout, chances[at]);
  return { ...page, ...overlap(page.texts.filter((_, block) => kept[block]).flat(), page.wanted) };
});
const originals = scored.filter(({ disguise }) => !disguise);
console.log('Cross-validated by site, on the text of the chosen blocks:');
printScores(originals);
const meanF1 = (some) => mean(some.map(({ f1 }) => f1)).toFixed(3);
for (const name of Object.keys(DISGUISES)) {
  const copies = scored.filter(({ disguise }) => disguise === name);
  const same = originals.filter(({ id }) => copies.some((copy) => copy.id === id));
  console.log(`With ${name}, ${copies.length} pages go from f1 ${meanF1(same)} to ${meanF1(copies)}`);
}
