import { forEachSection, textOf } from '../../dist/parse/dom/tree.js';
import { layoutOf } from '../../dist/parse/main-content/features.js';
import { pageHints } from '../../dist/parse/main-content/hints.js';
import { outlineOf } from '../../dist/parse/main-content/outline.js';
import { Footnotes } from '../../dist/parse/markdown/footnotes.js';
import { simplify } from '../../dist/parse/markdown/simplify.js';
import { Visibility } from '../../dist/parse/markdown/visibility.js';
import { isNews, wordsOf } from './dataset.mjs';
import { labelBlocks } from './labels.mjs';

/** Added to each block's words, so that headings and other short blocks count for something. */
const BLOCK_WORDS = 3;

/** A page's blocks, with how much of each is main content and how much it matters to the page's score. */
export function exampleOf(page) {
  const sections = [];
  forEachSection(page.html, {}, (section) => sections.push(section));
  const [section] = sections;
  new Footnotes(() => {}).pair(section.elements);
  simplify(section.root, new Visibility(section));
  const [hints, layout] = [pageHints(section.elements), layoutOf(outlineOf(section.root))];
  const texts = layout.blocks.map(({ box, from, to }) =>
    wordsOf(textOf({ children: box.element.children.slice(from, to) })),
  );
  const wanted = wordsOf(page.content ?? '');
  const labels = labelBlocks(texts, wanted);
  const found = texts.reduce((sum, { length }, at) => sum + length * labels[at], 0);
  // A page whose known content is mostly not in its HTML says little about the blocks that are.
  const trust = Math.min(1, found / (wanted.length * 0.7 || 1)) ** 2;
  const weights = texts.map(({ length }) => trust * Math.min(0.3, (length + BLOCK_WORDS) / (wanted.length + 200)));
  const { id, type, site, lot } = page;
  return { id, type, site, lot, isNews: isNews(page), hints, layout, texts, wanted, labels, weights };
}
