// Reads pages with their known main content, and scores a choice against it.
// The folder has files named *.jsonl.br, which are brotli-compressed lines of { id, type, url, content, html }.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { getDomainWithoutSuffix } from 'tldts';

export const CREDIT =
  'The development split of WCXB, the Web Content eXtraction Benchmark, by Murrough Foley (2026), under CC BY 4.0: ' +
  'https://github.com/Murrough-Foley/web-content-extraction-benchmark';

/** Gives each page with its `site`. A fifth of the sites are `heldOut`, and `lot` deals the others into folds. */
export function* readPages(folder) {
  const files = readdirSync(folder).filter((name) => name.endsWith('.jsonl.br'));
  if (files.length === 0) throw new Error(`${folder} has no file named *.jsonl.br`);
  for (const name of files.sort()) {
    const lines = brotliDecompressSync(readFileSync(join(folder, name)))
      .toString()
      .split('\n');
    for (const line of lines.filter(Boolean)) {
      const page = JSON.parse(line);
      const site = getDomainWithoutSuffix(page.url ?? '') ?? page.id;
      const digest = createHash('sha256').update(site).digest();
      yield { ...page, site, heldOut: digest.readUInt32BE(0) % 5 === 0, lot: digest.readUInt32BE(4) };
    }
  }
}

export const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

/** Precision, recall and F1 over bags of words, as the benchmark defines them. */
export function overlap(found, wanted) {
  if (found.length === 0 || wanted.length === 0) {
    const score = Number(found.length === wanted.length);
    return { precision: score, recall: score, f1: score };
  }
  const left = new Map();
  for (const word of wanted) left.set(word, (left.get(word) ?? 0) + 1);
  const shared = found.filter((word) => left.get(word) > 0 && left.set(word, left.get(word) - 1)).length;
  const f1 = (2 * shared) / (found.length + wanted.length);
  return { precision: shared / found.length, recall: shared / wanted.length, f1 };
}

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);

/** An article whose own markup says that it is news. */
export const isNews = ({ type, html }) => type === 'article' && /"@type"\s*:\s*\[?\s*"\w*NewsArticle"/.test(html);

/** Prints the mean scores of each type of page. */
export function printScores(scored) {
  const types = [...new Set(scored.map(({ type }) => type))].sort();
  const groups = [
    ...types.map((type) => [type, scored.filter((page) => page.type === type)]),
    ['news article', scored.filter((page) => page.isNews)],
    ['all', scored],
  ];
  for (const [name, pages] of groups) {
    const means = ['f1', 'precision', 'recall'].map(
      (key) => `${key} ${mean(pages.map((page) => page[key])).toFixed(3)}`,
    );
    console.log(name.padEnd(14), String(pages.length).padStart(5), '', means.join('  '));
  }
}
