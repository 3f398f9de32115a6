// The numbers that describe each block to the model. After any change here, the model must be trained again.
import { KIND_COUNT, kindsOf, type PageHints } from './hints.ts';
import { type Block, type Box, type Outline, PROSE_LENGTH } from './outline.ts';
import type { WordScores } from './word-scores.ts';

/** A block's features come in parts, so that those of a box or of the page are computed once. */
export type Features = readonly (readonly number[])[];

const TAGS = new Map('p li pre table td dd dt blockquote figcaption div'.split(' ').map((name, at) => [name, at + 1]));
const SENTENCE_ENDS = new Set([...'.!?。”"'].map((mark) => mark.charCodeAt(0)));
/** The kinds after these, such as lists and tables, say little about what sort of page it is. */
const PAGE_KINDS = 17;
const COLON = 58;
const ELLIPSIS = 0x2026;

export const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);

/** The running totals of a value over the blocks, which give its sum over any range at once. */
export function summed(count: number, valueAt: (at: number) => number): (from: number, end: number) => number {
  const totals = new Float64Array(count + 1);
  for (let at = 0; at < count; at++) totals[at + 1] = (totals[at] as number) + valueAt(at);
  return (from, end) => (totals[Math.min(end, count)] as number) - (totals[Math.max(from, 0)] as number);
}

/** Where a box stands in the page. */
export interface Place {
  /** The nearest box around it that holds more blocks than it does, or else the page. */
  group: Box;
  kinds: number;
  /** Equal for boxes that are reached through the same tags and first names, as the posts of a thread are. */
  path: number;
  depth: number;
  /** The level of the heading that it is in, or 0. */
  heading: number;
  /** How many siblings look like it, or like the nearest box that holds just the same blocks. */
  alike: number;
  /** The most `alike` of the boxes of several blocks around it, itself among them, and the length of that box. */
  repeats: number;
  repeatedLength: number;
}

const shapeOf = ({ names }: Box): number => ((names[0] ?? 0) + (names[1] ?? 0) * 7 + (names[2] ?? 0) * 3) & 0x3fffffff;
const sizeOf = (box: Box): number => box.end - box.first;

function placesOf({ boxes }: Outline): Place[] {
  const places: Place[] = new Array(boxes.length);
  places[0] = {
    group: boxes[0] as Box,
    kinds: 0,
    path: 0,
    depth: 0,
    heading: 0,
    alike: 1,
    repeats: 1,
    repeatedLength: 0,
  };
  for (const parent of boxes) {
    const outer = places[parent.index] as Place;
    const shapes = parent.boxes.length > 1 ? new Map<number, number>() : undefined;
    if (shapes) for (const box of parent.boxes) shapes.set(shapeOf(box), (shapes.get(shapeOf(box)) ?? 0) + 1);
    for (const box of parent.boxes) {
      const isWrapped = sizeOf(box) === sizeOf(parent);
      const alike = isWrapped ? outer.alike : (shapes?.get(shapeOf(box)) ?? 1);
      const isItem = sizeOf(box) > 1 && alike > outer.repeats;
      const { name } = box.element;
      places[box.index] = {
        group: isWrapped ? outer.group : parent,
        kinds: outer.kinds | kindsOf(box.names),
        path: (Math.imul(outer.path, 31) + shapeOf(box)) & 0x3fffffff,
        depth: outer.depth + Number(!isWrapped),
        heading: (name.length === 2 && name[0] === 'h' && Number(name[1])) || outer.heading,
        alike,
        repeats: isItem ? alike : outer.repeats,
        repeatedLength: isItem ? box.length : outer.repeatedLength,
      };
    }
  }
  return places;
}

/** An outline with the place of each box. */
export interface Layout extends Outline {
  places: Place[];
  /** For each block, the smallest box that holds it and others. */
  groups: Box[];
}

export function layoutOf(outline: Outline): Layout {
  const places = placesOf(outline);
  const groups = outline.blocks.map(({ box }) => (sizeOf(box) > 1 ? box : (places[box.index] as Place).group));
  return { ...outline, places, groups };
}

/** Calls `describe` at most once for each box. */
function perBox({ boxes }: Outline, describe: (box: Box) => number[]): (box: Box) => number[] {
  const known: (number[] | undefined)[] = new Array(boxes.length);
  return (box) => (known[box.index] ??= describe(box));
}

function shareIn(words: readonly number[], among: ReadonlySet<number>): number {
  let shared = 0;
  for (const word of words) if (among.has(word)) shared++;
  return ratio(shared, words.length);
}

const proseOf = ({ length, linked }: Block): number => (length - linked >= PROSE_LENGTH ? length - linked : 0);
const distanceTo = (box: Box, at: number): number => (at < box.first ? at - box.first : Math.max(0, at - box.end + 1));

/** Describes each block by its text, its markup and its surroundings. */
export function blockFeatures(
  layout: Layout,
  hints: PageHints,
  scores: readonly WordScores[],
): (at: number) => Features {
  const { blocks, boxes, places, groups } = layout;
  const page = boxes[0] as Box;
  const count = blocks.length;
  const blockAt = (at: number): Block => blocks[at] as Block;
  const placeOf = (box: Box): Place => places[box.index] as Place;
  const scoreAt = (at: number): WordScores => scores[at] as WordScores;
  const length = summed(count, (at) => blockAt(at).length);
  const linked = summed(count, (at) => blockAt(at).linked);
  const prose = summed(count, (at) => proseOf(blockAt(at)));
  const textScore = summed(count, (at) => scoreAt(at).text);
  const prices = summed(count, (at) => Math.min(1, blockAt(at).prices));

  const ownProse = new Float64Array(boxes.length);
  const kindLengths: number[] = new Array(KIND_COUNT).fill(0);
  const copies = new Map<number, { count: number; first: number }>();
  const paths = new Map<number, { count: number; length: number; linked: number }>();
  const inTitle = blocks.map(({ words }) => shareIn(words, hints.title));
  const lastHeadings: number[] = [];
  let title = 0;
  let titleScore = 0;
  for (let at = 0; at < count; at++) {
    const block = blockAt(at);
    const { kinds, path, heading } = placeOf(block.box);
    const group = groups[at] as Box;
    ownProse[group.index] = (ownProse[group.index] as number) + proseOf(block);
    for (let left = kinds; left !== 0; left &= left - 1) {
      const kind = 31 - Math.clz32(left & -left);
      kindLengths[kind] = (kindLengths[kind] as number) + block.length - block.linked;
    }
    lastHeadings.push(heading ? at : (lastHeadings[at - 1] ?? -1));
    const copy = copies.get(block.hash);
    if (copy) copy.count++;
    else copies.set(block.hash, { count: 1, first: at });
    const like = paths.get(path) ?? { count: 0, length: 0, linked: 0 };
    if (like.count++ === 0) paths.set(path, like);
    like.length += block.length;
    like.linked += block.linked;
    const score =
      (heading === 1 ? 1 : 0) + (inTitle[at] as number) * Math.min(block.words.length, 6) * (heading ? 0.2 : 0.1);
    if (score > titleScore) [title, titleScore] = [at, score];
  }
  const densest = boxes.reduce((best, box) =>
    (ownProse[box.index] as number) > (ownProse[best.index] as number) ? box : best,
  );
  const mostProse = ownProse[densest.index] as number;
  const unlinked = page.length - page.linked;

  const ofPage = [
    count,
    page.length,
    page.prose,
    ratio(page.linked, page.length),
    ratio(mostProse, page.prose),
    ratio(prices(0, count), count),
    titleScore,
    summed(count, (at) => scoreAt(at).known)(0, count) / count,
    ...hints.types,
    ...kindLengths.slice(0, PAGE_KINDS).map((each) => ratio(each, unlinked)),
  ];
  const ofBox = perBox(layout, (box) => [
    sizeOf(box),
    box.length / sizeOf(box),
    ratio(box.length - box.linked, unlinked),
    ratio(box.linked, box.length),
    ratio(box.prose, page.prose),
    ratio(box.prose, box.length),
    ratio(ownProse[box.index] as number, mostProse),
    box.links / sizeOf(box),
    box.images / sizeOf(box),
    box.headings / sizeOf(box),
    box.inputs,
    placeOf(box).alike,
    distanceTo(box, title),
    textScore(box.first, box.end) / sizeOf(box),
    scoreAt(box.first).text,
  ]);
  const kindRows = new Map<number, number[]>();
  const ofKinds = (kinds: number): number[] => {
    const row = kindRows.get(kinds) ?? Array.from({ length: KIND_COUNT }, (_, kind) => (kinds >> kind) & 1);
    kindRows.set(kinds, row);
    return row;
  };
  /** For each box, the smallest one that holds both it and the given block. */
  const sharedWith = (at: number): Box[] => {
    const shared: Box[] = [];
    for (const box of boxes)
      shared.push(box.parent && distanceTo(box, at) !== 0 ? (shared[box.parent.index] as Box) : box);
    return shared;
  };
  const [withTitle, withDensest] = [sharedWith(title), sharedWith(densest.first)];

  return (at) => {
    const block = blockAt(at);
    const { box, lastCharacter } = block;
    const place = placeOf(box);
    const score = scoreAt(at);
    const copy = copies.get(block.hash) ?? { count: 1, first: at };
    const like = paths.get(place.path) ?? { count: 1, length: 0, linked: 0 };
    const group = groups[at] as Box;
    const outer = placeOf(group).group;
    const lastHeading = lastHeadings[at] as number;
    const own = [
      block.length,
      block.linked / block.length,
      block.anchored / block.length,
      block.emphasized / block.length,
      block.coded / block.length,
      block.digits / block.length,
      block.capitals / block.length,
      block.commas,
      block.stops,
      block.prices,
      block.links,
      block.images,
      block.elements,
      SENTENCE_ENDS.has(lastCharacter) ? 1 : lastCharacter === COLON ? 2 : lastCharacter === ELLIPSIS ? -1 : 0,
      TAGS.get(box.element.name) ?? 0,
      place.heading,
      place.depth,
      place.depth - placeOf(densest).depth,
      place.alike,
      place.repeats,
      place.repeatedLength,
      score.near,
      score.far,
      score.lowest,
      score.highest,
      score.inline,
      score.text,
      score.known,
      score.near + score.far + score.inline,
      score.far - scoreAt(densest.first).far,
      inTitle[at] as number,
      shareIn(block.words, hints.description),
      copy.count,
      at - copy.first,
      like.count,
      like.length / like.count,
      ratio(like.length - like.linked, unlinked),
      ratio(like.linked, like.length),
      at / count,
      ratio(prose(0, at), page.prose),
      at - title,
      at < title ? -prose(at, title) : prose(title, at),
      distanceTo(densest, at),
      ratio((withTitle[box.index] as Box).length, page.length),
      place.depth - placeOf(withTitle[box.index] as Box).depth,
      ratio((withDensest[box.index] as Box).length, page.length),
      placeOf(densest).depth - placeOf(withDensest[box.index] as Box).depth,
      (at - group.first) / sizeOf(group),
      at - lastHeading,
      lastHeading < 0 ? 0 : scoreAt(lastHeading).text,
      lastHeading < 0 ? 0 : ratio(blockAt(lastHeading).linked, blockAt(lastHeading).length),
      length(at - 1, at),
      length(at + 1, at + 2),
      ratio(linked(at - 1, at), length(at - 1, at)),
      ratio(linked(at + 1, at + 2), length(at + 1, at + 2)),
      prose(at - 5, at),
      prose(at + 1, at + 6),
      ratio(linked(at - 5, at + 6), length(at - 5, at + 6)),
      textScore(at - 3, at + 4),
      prices(at - 3, at + 4),
    ];
    return [own, ofKinds(place.kinds), ofBox(group), ofBox(outer), ofBox(placeOf(outer).group), ofPage];
  };
}
