// Finds page numbers, headers and footers, which would otherwise stand in the middle of sentences.
import { groupBy } from './lines.ts';
import type { BodyStyle, Line } from './types.ts';

/** The share of a page's height, at the top and at the bottom, in which they may stand. */
const MARGIN = 0.2;
/** So near the top, even larger type is no heading. */
const EDGE = 0.06;
const MAX_ROWS = 2;
const NUMBER = /\d+|^[ivxlc]+\b|\b[ivxlc]+$/g;

type Page = { height: number; lines: Line[] };

const patternOf = ({ text }: Line): string => text.replace(NUMBER, '#');

/** The outermost one or two rows of lines, if a gap sets them apart from the rest. */
function outerLines(rows: Line[][], { leading }: BodyStyle): Line[] {
  for (let count = 1; count <= MAX_ROWS && count < rows.length; count++) {
    const [outer, inner] = [rows[count - 1]?.[0], rows[count]?.[0]] as [Line, Line];
    if (Math.abs(outer.baseline - inner.baseline) > 1.4 * leading * outer.size) return rows.slice(0, count).flat();
  }
  return [];
}

function candidatesOf({ height, lines }: Page, body: BodyStyle): Line[] {
  const upright = lines.filter(({ turns }) => turns === 0).sort((a, b) => a.baseline - b.baseline);
  const rows = [...groupBy(upright, ({ baseline }) => Math.round(baseline)).values()];
  // With so little on a page, what repeats may be all that it says.
  if (rows.length <= MAX_ROWS + 1) return [];
  return [
    ...outerLines(rows, body).filter(({ baseline }) => baseline < MARGIN * height),
    ...outerLines(rows.reverse(), body).filter(({ baseline }) => baseline > (1 - MARGIN) * height),
  ].filter(({ size, baseline }) => size <= (baseline < EDGE * height ? 1.5 : 1.15) * body.size);
}

/** Takes out the lines at a height in the margin where many pages repeat a text, apart from its numbers. */
export function withoutRunningHeads(pages: readonly Page[], body: BodyStyle): Line[][] {
  const heightOf = ({ baseline }: Line): number => Math.round(baseline / 2);
  const all = groupBy(
    pages.flatMap(({ lines }) => lines.filter(({ turns }) => turns === 0)),
    heightOf,
  );
  const candidates = pages.flatMap((page) => candidatesOf(page, body));
  const running = new Set<Line>();
  for (const [height, lines] of groupBy(candidates, heightOf)) {
    const repeated = [...groupBy(lines, patternOf).values()].filter((same) => same.length > 1).flat();
    const atHeight = all.get(height) ?? [];
    // Where the running text of other pages has this height, it is no margin.
    if (repeated.length < 0.4 * atHeight.length || repeated.length < pages.length / 5) continue;
    const patterns = new Set(repeated.map(patternOf));
    for (const line of atHeight) if (patterns.has(patternOf(line))) running.add(line);
    // A header that names its section may be on one page only.
    if (repeated.length >= 4) for (const line of lines) running.add(line);
  }
  for (const line of candidates) if (patternOf(line) === '#' && line.size >= 0.8 * body.size) running.add(line);
  return pages.map(({ lines }) => lines.filter((line) => !running.has(line)));
}
