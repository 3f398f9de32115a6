import { forEachSection, textOf } from '../../dist/parse/dom/tree.js';
import { layoutOf } from '../../dist/parse/main-content/features.js';
import { pageHints } from '../../dist/parse/main-content/hints.js';
import { emptyMenus } from '../../dist/parse/main-content/landmarks.js';
import { outlineOf } from '../../dist/parse/main-content/outline.js';
import { Footnotes } from '../../dist/parse/markdown/footnotes.js';
import { simplify } from '../../dist/parse/markdown/simplify.js';
import { placeSegments, readStreamed } from '../../dist/parse/markdown/streamed.js';
import { Visibility } from '../../dist/parse/markdown/visibility.js';
import { isNews, wordsOf } from './dataset.mjs';
import { DISGUISES } from './disguises.mjs';
import { labelBlocks } from './labels.mjs';

/** Added to each block's words, so that headings and other short blocks count for something. */
const BLOCK_WORDS = 3;
const LETTERS_IN_WORD = 5;
/** Each disguise is put on one site in this many. */
const DISGUISED_EVERY = 5;

/** The page as the choice of main content gets it. */
function simplified(source) {
  const { html, places } = readStreamed(source);
  const sections = [];
  forEachSection(html, {}, (section) => sections.push(section));
  const [section] = sections;
  placeSegments(section, places);
  new Footnotes(() => {}).pair(section.elements);
  simplify(section.root, new Visibility(section));
  emptyMenus(section.root);
  return section;
}

/** A page's blocks, with how much of each is main content and how much it matters to the page's score. */
function exampleOf(page, section) {
  const [hints, layout] = [pageHints(section.elements), layoutOf(outlineOf(section.root))];
  const texts = layout.blocks.map(({ box, from, to }) =>
    wordsOf(textOf({ children: box.element.children.slice(from, to) })),
  );
  const wanted = wordsOf(page.content ?? '');
  const labels = labelBlocks(texts, wanted);
  const found = texts.reduce((sum, { length }, at) => sum + length * labels[at], 0);
  // A page whose known content is mostly not in its HTML says little about the blocks that are.
  const trust = Math.min(1, found / (wanted.length * 0.7 || 1)) ** 2;
  // Where the known content is cut short, the long text after it would otherwise outweigh many other pages.
  const size = Math.max(wanted.length, layout.boxes[0].prose / LETTERS_IN_WORD / 2) + 200;
  const weights = texts.map(({ length }) => trust * Math.min(0.3, (length + BLOCK_WORDS) / size));
  const { id, type, site, lot } = page;
  return { id, type, site, lot, isNews: isNews(page), hints, layout, texts, wanted, labels, weights };
}

/** The page's example, and for some sites a copy of it with the name of its `disguise`. */
export function examplesOf(page) {
  const section = simplified(page.html);
  const example = exampleOf(page, section);
  if (example.labels.length === 0) return [];
  const [disguise, disguised] = Object.entries(DISGUISES)[(page.lot >>> 8) % DISGUISED_EVERY] ?? [];
  if (!disguise) return [example];
  const { root, elements } = disguised(section);
  return [example, { ...example, disguise, hints: pageHints(elements), layout: layoutOf(outlineOf(root)) }];
}
