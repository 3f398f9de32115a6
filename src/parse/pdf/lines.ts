// From positioned pieces of text to lines. Distances are in font sizes, unless they say otherwise.
import type { BodyStyle, Line, Span } from './types.ts';

const MIN_SPACE = 0.15;
const MIN_CELL_GAP = 0.9;
const DEFAULT_LEADING = 1.2;

/** The key with the greatest total weight. */
export function commonest<Item, Key>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
  weightOf: (item: Item) => number = () => 1,
): Key | undefined {
  const totals = new Map<Key, number>();
  let best: { key: Key; total: number } | undefined;
  for (const item of items) {
    const key = keyOf(item);
    const total = (totals.get(key) ?? 0) + weightOf(item);
    totals.set(key, total);
    if (!best || total > best.total) best = { key, total };
  }
  return best?.key;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

const lengthOf = ({ text }: { text: string }): number => text.length;
const totalLength = (spans: readonly Span[]): number => spans.reduce((sum, { text }) => sum + text.length, 0);

/** A font's own flag is often wrong, so its letters are measured. A document that is all typewritten has no code. */
export function markMonospace(spans: readonly Span[]): void {
  const pitchOf = ({ left, right, text, size }: Span): number => (right - left) / text.length / size;
  for (const ofFont of groupBy(spans, ({ font }) => font).values()) {
    const words = ofFont.filter(({ text }) => /^[ -~]+$/.test(text) && /[a-z]{2}/i.test(text));
    const samples = [...new Map((words.length > 0 ? words : ofFont).map((span) => [span.text, span])).values()];
    const pitch = commonest(samples, (span) => Math.round(pitchOf(span) * 200) / 200) as number;
    const even = samples.filter((span) => Math.abs(pitchOf(span) - pitch) < 0.008).length;
    const isEven = even >= 0.8 * samples.length && pitch > 0.4 && pitch < 0.7;
    const isMonospace = isEven && (even >= 5 || (ofFont[0]?.isMonospace === true && words.length > 0));
    for (const span of ofFont) span.isMonospace = isMonospace;
  }
  if (spans.every(({ isMonospace }) => isMonospace)) for (const span of spans) span.isMonospace = false;
}

export function hasSpaceBetween(before: Span, after: Span): boolean {
  const gap = Math.max(after.left - before.right, before.left - after.right);
  return gap > MIN_SPACE * Math.min(before.size, after.size);
}

/** A line's spans in the order in which they are read. */
export function inReadingOrder(spans: Span[]): Span[] {
  if (!commonest(spans, ({ isRightToLeft }) => isRightToLeft, lengthOf)) return spans;
  const ordered: Span[] = [];
  let leftToRight = 0;
  for (const span of spans) {
    if (span.isRightToLeft) leftToRight = 0;
    ordered.splice(span.isRightToLeft ? 0 : leftToRight++, 0, span);
  }
  return ordered;
}

/** `spans` run from left to right, and there is at least one. */
export function lineOf(spans: Span[]): Line {
  const size = commonest(spans, (span) => span.size, lengthOf) as number;
  const { baseline, turns } = spans.find((span) => span.size === size) as Span;
  const pieces = inReadingOrder(spans).map((span, i, all) =>
    i > 0 && hasSpaceBetween(all[i - 1] as Span, span) ? ` ${span.text}` : span.text,
  );
  return {
    spans,
    text: pieces.join('').replace(/ +/g, ' ').trim(),
    left: (spans[0] as Span).left,
    right: spans.reduce((right, span) => Math.max(right, span.right), Number.NEGATIVE_INFINITY),
    baseline,
    size,
    turns,
    font: commonest(spans, ({ font }) => font, lengthOf) as string,
    monospace: totalLength(spans.filter(({ isMonospace }) => isMonospace)) / totalLength(spans),
  };
}

/** Text is drawn twice, a little apart, to make it bold or to give it a shadow. */
const isOverprint = (span: Span, before: Span | undefined): boolean =>
  span.text === before?.text && Math.abs(span.left - before.left) < (span.right - span.left) / 10;

/** Joins spans that are drawn one after the other on one baseline, with their superscripts and subscripts. */
export function linesOf(spans: readonly Span[]): Line[] {
  const groups: { main: Span; spans: Span[] }[] = [];
  for (const span of spans) {
    const last = groups.at(-1);
    const reach = 0.55 * Math.max(span.size, Math.min(last?.main.size ?? 0, 1.6 * span.size));
    if (last?.main.turns === span.turns && Math.abs(span.baseline - last.main.baseline) < reach) {
      last.spans.push(span);
      if (span.size > last.main.size || span.size * 1.6 < last.main.size) last.main = span;
    } else groups.push({ main: span, spans: [span] });
  }
  return groups.map((group) => {
    const sorted = group.spans.sort((a, b) => a.left - b.left);
    return lineOf(sorted.filter((span, i) => !isOverprint(span, sorted[i - 1])));
  });
}

/** The parts of a line that wide gaps set apart. */
export function cellsOf(line: Line): Line[] {
  const cells: Span[][] = [];
  let right = Number.NEGATIVE_INFINITY;
  for (const span of line.spans) {
    if (span.left - right > MIN_CELL_GAP * line.size) cells.push([]);
    cells.at(-1)?.push(span);
    right = Math.max(right, span.right);
  }
  return cells.length > 1 ? cells.map(lineOf) : [line];
}

export function bodyStyleOf(lines: readonly Line[]): BodyStyle {
  const prose = lines.filter(({ monospace }) => monospace < 0.5);
  const size = commonest(prose, (line) => line.size, lengthOf) ?? lines[0]?.size ?? 1;
  const steps = prose.flatMap((line, i) => {
    const step = ((prose[i + 1]?.baseline ?? 0) - line.baseline) / size;
    // A line that ends a sentence may end a paragraph, and then says nothing about the lines within one.
    const goesOn = line.size === size && prose[i + 1]?.size === size && !/[.!?:]$/.test(line.text);
    return goesOn && step > 0.9 && step < 2.6 ? { step: Math.round(step * 20) / 20, text: line.text } : [];
  });
  return {
    size,
    font: commonest(prose, ({ font }) => font, lengthOf) ?? '',
    leading: commonest(steps, ({ step }) => step, lengthOf) ?? DEFAULT_LEADING,
  };
}
