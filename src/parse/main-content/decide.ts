// The model judges each block alone. These rules make a whole text of its answers.
import { HEADINGS, names } from '../dom/walk-html.ts';
import { isMain } from './by-markup.ts';
import { type Layout, type Place, ratio, summed } from './features.ts';
import { bitOf, kindsOf } from './hints.ts';
import { isChapter } from './landmarks.ts';
import type { Block, Box, Outline } from './outline.ts';

const AROUND_CONTENT = bitOf('menu') | bitOf('footer') | bitOf('overlay');
const BESIDE_CONTENT = (['aside', 'comment', 'related', 'promotion', 'byline', 'form'] as const).reduce(
  (bits, kind) => bits | bitOf(kind),
  AROUND_CONTENT,
);
const SET_APART = bitOf('footer') | bitOf('overlay') | bitOf('promotion');
const LISTS = names('ul ol dl');
const TEXT_BLOCKS = names('p ul ol dl pre table blockquote h1 h2 h3 h4 h5 h6');
const SIGNATURE_TAGS = names('dt div h2 h3 h4 h5');
/** The items of a longer list are posts or cards, which have boilerplate of their own. */
const MAX_ITEM_LENGTH = 400;
const MAX_SHORT_PAGE = 600;
/** Below this chance, a heading is not kept even for the text after it. */
const MIN_HEADING_CHANCE = 0.05;

interface Choice extends Layout {
  chances: readonly number[];
  threshold: number;
  kept: boolean[];
  main: Box | undefined;
  /** How much of a box's text the model itself chose. */
  share(box: Box): number;
  placeOf(box: Box): Place;
}

/** The chance above which keeping a block raises the expected F1 of the page, which is half of that F1. */
function thresholdOf(blocks: readonly Block[], chances: readonly number[]): number {
  let threshold = 0;
  for (let round = 0; round < 3; round++) {
    let [content, found, kept] = [0, 0, 0];
    chances.forEach((chance, at) => {
      const { length } = blocks[at] as Block;
      content += chance * length;
      if (chance < threshold) return;
      found += chance * length;
      kept += length;
    });
    threshold = ratio(found, content + kept);
  }
  return threshold;
}

/** Keeps the code and tables that stand in the text, and the doubtful blocks in the middle of it. */
function fillGaps({ blocks, groups, chances, threshold, kept, share, placeOf }: Choice): void {
  const [first, last] = [kept.indexOf(true), kept.lastIndexOf(true)];
  const belongs = ({ box }: Block, at: number): boolean => {
    const group = groups[at] as Box;
    const [near, far] = [share(group), share(placeOf(group).group)];
    if (box.element.name === 'pre') return !(placeOf(box).kinds & AROUND_CONTENT) && (near > 0 || far > 0.3);
    if (box.element.name === 'table' && near > 0 && (kept[at - 1] || kept[at + 1])) return true;
    return at > first && at < last && Math.max(near, far) > 0.8 && (chances[at] as number) >= threshold / 2;
  };
  blocks.forEach((block, at) => {
    kept[at] ||= belongs(block, at);
  });
}

function completeLists({ boxes, kept, share }: Choice): void {
  for (const box of boxes) {
    const isShortList = LISTS.has(box.element.name) && box.length < box.boxes.length * MAX_ITEM_LENGTH;
    if (isShortList && share(box) > 0.5) kept.fill(true, box.first, box.end);
  }
}

/** Keeps a box, and leaves its `unwanted` parts as the model chose. */
function keepWhole({ kept }: Pick<Choice, 'kept'>, box: Box, unwanted: (inner: Box) => boolean): void {
  const visit = (outer: Box): void => {
    let at = outer.first;
    for (const inner of outer.boxes) {
      kept.fill(true, at, inner.first);
      if (!unwanted(inner)) visit(inner);
      at = inner.end;
    }
    kept.fill(true, at, outer.end);
  };
  visit(box);
}

const isNamedBoilerplate = (box: Box): boolean =>
  !HEADINGS.has(box.element.name) && (kindsOf(box.names) & BESIDE_CONTENT) !== 0;

/** Headings and text side by side with code among them, as Markdown renders. */
function isTechnicalText({ coded, boxes }: Box): boolean {
  if (coded === 0 || !boxes.some(({ element }) => HEADINGS.has(element.name))) return false;
  return boxes.filter(({ element }) => TEXT_BLOCKS.has(element.name)).length * 2 >= boxes.length;
}

/** In a manual, a short line or a list of links is as much content as a paragraph is. */
function completeManuals(choice: Choice): void {
  const { boxes, share, placeOf } = choice;
  let done = 0;
  for (const box of boxes) {
    if (box.first < done) continue;
    const { kinds } = placeOf(box.parent ?? box);
    if (isChapter(box.element) && (share(box) > 0.5 || (kinds & bitOf('main') && !(kinds & bitOf('footer'))))) {
      keepWhole(choice, box, ({ element }) => element.name === 'nav' || element.name === 'footer');
    } else if (share(box) > 0.6 && isTechnicalText(box)) keepWhole(choice, box, isNamedBoilerplate);
    else continue;
    done = box.end;
  }
}

const isIndex = ({ length, linked, prose, links, images }: Box): boolean =>
  linked > length * 0.6 && prose < length * 0.1 && images * 10 < links;

const isSignature = ({ box: { element }, coded, length }: Block): boolean =>
  coded === length && SIGNATURE_TAGS.has(element.name);

/** An API reference has little prose for the model to go by, so its `<main>` is trusted. */
function completeReference(choice: Choice): void {
  const { main } = choice;
  if (!main) return;
  const signatures = choice.blocks.slice(main.first, main.end).filter(isSignature).length;
  const isApi = signatures >= Math.max(2, (main.end - main.first) / 25);
  if (isApi) keepWhole(choice, main, isNamedBoilerplate);
}

/** Little is gained by thinning out a short text, and an address or a notice could be lost. */
function completeShortPage(choice: Choice): void {
  const { boxes, groups, kept, main, share } = choice;
  const page = boxes[0] as Box;
  const isShort = share(page) * page.length <= MAX_SHORT_PAGE;
  const texts = isShort ? groups.filter((group, at) => kept[at] && group.linked * 2 < group.length) : [];
  for (const box of new Set([main, ...texts])) {
    if (box && box.length <= MAX_SHORT_PAGE) keepWhole(choice, box, isNamedBoilerplate);
  }
}

function addHeadings({ blocks, boxes, chances, kept, placeOf }: Choice): void {
  const levelAt = (at: number): number => placeOf((blocks[at] as Block).box).heading;
  for (let at = blocks.length - 2; at >= 0; at--) {
    const introduces = kept[at + 1] && levelAt(at) > 0 && (levelAt(at + 1) === 0 || levelAt(at + 1) > levelAt(at));
    if (introduces && (chances[at] as number) > MIN_HEADING_CHANCE) kept[at] = true;
  }
  // Themes often put the title well outside the element that holds the text.
  const [first, last] = [kept.indexOf(true), kept.lastIndexOf(true)];
  const titles = boxes.filter((box) => box.element.name === 'h1' && box.first <= last);
  const title = titles.findLast((box) => box.linked === 0 && box.first <= first + 3);
  if (title && !titles.some((box) => kept[box.first])) kept.fill(true, title.first, title.end);
}

/** For each block, whether it is main content. */
export function decide(layout: Layout, chances: readonly number[]): boolean[] {
  const { blocks, boxes, places } = layout;
  const placeOf = (box: Box): Place => places[box.index] as Place;
  const threshold = thresholdOf(blocks, chances);
  const main = boxes.find(({ element }) => isMain(element));
  // On a page with little content the threshold is low, which must not let in what the markup sets apart.
  const isSetApart = (at: number): boolean =>
    (main !== undefined && (at < main.first || at >= main.end)) ||
    (placeOf((blocks[at] as Block).box).kinds & SET_APART) !== 0;
  const likely = chances.map((chance, at) => chance >= threshold && (chance >= 0.5 || !isSetApart(at)));
  const kept = likely.includes(true) ? likely : chances.map((chance) => chance >= threshold);
  const keptLength = summed(blocks.length, (at) => (kept[at] ? (blocks[at] as Block).length : 0));
  const share = (box: Box): number => ratio(keptLength(box.first, box.end), box.length);
  const choice = { ...layout, chances, threshold, kept, main, share, placeOf };
  for (const rule of [fillGaps, completeLists, completeManuals, completeReference, completeShortPage, addHeadings])
    rule(choice);
  return kept;
}

/** The blocks of a `<main>` that is little but a list of links, which are its content. Undefined on any other page. */
export function chooseIndex({ blocks, boxes }: Outline): boolean[] | undefined {
  const main = boxes.find(({ element }) => isMain(element));
  if (!main || !isIndex(main)) return undefined;
  const kept = blocks.map(() => false);
  keepWhole({ kept }, main, isNamedBoilerplate);
  return kept.filter(Boolean).length * 2 > main.end - main.first ? kept : undefined;
}
