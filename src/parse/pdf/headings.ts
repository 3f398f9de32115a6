// A PDF does not mark its headings. They are the lines that its outline names, and those whose type sets them apart.
import { commonest, groupBy } from './lines.ts';
import type { BodyStyle, Bookmark, Line } from './types.ts';

const MAX_LINES = 3;
const MAX_LENGTH = 200;
const MIN_SIZE_RATIO = 1.12;
/** For capitals in a font of their own, as in a manual page. */
const MIN_CAPITALS_RATIO = 1.08;
/** A section's number, as in "2.3", "IV." or "Chapter 1". */
const NUMBER =
  /^(?:\p{L}+ (?:\d+|[IVX]+|[A-Z])[.:]?|\d{1,2}(?:\.\d+)*\.?|[A-Z](?:\.\d+)+\.?|[IVX]+\.?|[A-Z]\.?)(?: |$)/u;
const NUMBERED = /^(?:\d{1,2}(?:\.\d+)*\.?|[A-Z](?:\.\d+)+\.?|[IVX]+\.|[A-Z]\.) \p{Lu}/u;
const FOOTNOTE_MARKS = /[*∗†‡]{1,3}$/;
/** A line of a table of contents or of an index. */
export const LEADER = /(?: ?[.·]){5,} ?/;

interface Candidate {
  lines: Line[];
  page: number;
  size: number;
  text: string;
}

const keyOf = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
const textOf = (lines: readonly Line[]): string => lines.map(({ text }) => text).join(' ');

function mark(lines: readonly Line[], level: number): void {
  const heading = { level: Math.min(level, 6) };
  for (const line of lines) line.heading = heading;
}

/** The outline and the page may differ in whether they give the section's number. */
function linesOfBookmark(lines: readonly Line[], { title }: Bookmark): Line[] | undefined {
  const keysOf = (text: string, rest = ''): string[] =>
    [keyOf(text + rest), keyOf(text.replace(NUMBER, '') + rest)].filter(Boolean);
  const wanted = keysOf(title);
  let best: Line[] | undefined;
  for (const [start, first] of lines.entries()) {
    if (first.size <= (best?.[0]?.size ?? 0) && first.size <= (best?.at(-1)?.size ?? 0)) continue;
    for (let count = 1; count <= MAX_LINES; count++) {
      const group = lines.slice(start, start + count);
      if (group.some(({ heading }) => heading) || group.length < count || textOf(group).length > 2 * title.length + 20)
        break;
      if (!keysOf(first.text, textOf(group.slice(1))).some((key) => wanted.includes(key))) continue;
      if ((group.at(-1) as Line).size > (best?.at(-1)?.size ?? 0)) best = group;
      break;
    }
  }
  return best;
}

function markBookmarks(pages: readonly Line[][], bookmarks: readonly Bookmark[]): void {
  for (const bookmark of bookmarks) {
    mark(linesOfBookmark(pages[bookmark.page] ?? [], bookmark) ?? [], bookmark.level);
  }
}

/** Short runs of lines in large type, and numbered lines in a type of their own that have space above them. */
function candidatesOf(lines: readonly Line[], page: number, body: BodyStyle, takesNumbered: boolean): Candidate[] {
  const groups: Line[][] = [];
  for (const [i, line] of lines.entries()) {
    if (line.heading || line.turns !== 0) continue;
    const before = lines[i - 1];
    const step = Math.abs(line.baseline - (before?.baseline ?? Number.NEGATIVE_INFINITY)) / line.size;
    const hasOwnFont = line.spans.every(({ font }) => font !== body.font);
    const isCapitals = /^[\p{Lu} ]{4,}$/u.test(line.text) && hasOwnFont && line.monospace < 0.5;
    const isLarge = line.size >= (isCapitals ? MIN_CAPITALS_RATIO : MIN_SIZE_RATIO) * body.size;
    const isDistinct = hasOwnFont || line.text === line.text.toUpperCase();
    const isNumbered = takesNumbered && isDistinct && line.monospace < 0.5 && NUMBERED.test(line.text);
    const group = groups.at(-1);
    const goesOn = before && group?.at(-1) === before && before.size === line.size && before.font === line.font;
    if (goesOn && step < 1.6 && !isNumbered) group.push(line);
    else if (isLarge || (isNumbered && step > 1.15 * body.leading && line.size > 0.85 * body.size)) groups.push([line]);
  }
  // A page that is mostly in large type, such as a list of names, has no headings of that size.
  const isRunningText = (size: number): boolean =>
    lines.length > 20 && lines.filter((line) => line.size === size).length > lines.length / 2;
  return groups
    .filter(([first]) => first?.size === body.size || !isRunningText(first?.size ?? 0))
    .map((group) => ({ lines: group, page, size: (group[0] as Line).size, text: textOf(group) }))
    .filter(({ lines: group, text }) => group.length <= MAX_LINES && text.length <= MAX_LENGTH)
    .filter(({ text }) => /\p{L}{2}/u.test(text) && !LEADER.test(text) && !/[,;]$/.test(text));
}

/** The depth of each of the headings of one size, from 0, by their numbers and by whether they are in capitals. */
function depthsOf(texts: readonly string[]): number[] {
  const isCapitals = (text: string): boolean => /^\P{Ll}{8}/u.test(text.replace(NUMBER, '').padEnd(8));
  const hasCapitals = texts.filter(isCapitals).length > 1;
  const hasRoman = texts.some((text) => text.startsWith('II. '));
  const depths = texts.map((text) => {
    if (!NUMBERED.test(text)) return hasCapitals ? Number(!isCapitals(text)) : null;
    // Papers count their sections I, A, 1, and manuals 1, 1.1, 1.1.1.
    if (hasRoman) return /^[IVX]+\./.test(text) ? 0 : /^\d/.test(text) ? 2 : 1;
    return /^\w+((?:\.\d+)*)/.exec(text)?.[1]?.match(/\./g)?.length ?? 0;
  });
  const least = depths.reduce<number>((each, depth) => Math.min(each, depth ?? each), 6);
  return depths.map((depth) => (depth ?? least) - least);
}

/** Sets `heading` on the lines of headings. Returns the largest text of the first page that has any, if it stands out. */
export function markHeadings(pages: readonly Line[][], bookmarks: readonly Bookmark[], body: BodyStyle): string | null {
  markBookmarks(pages, bookmarks);
  const named = pages.flat().filter(({ heading }) => heading);
  const namedBySize = groupBy(named, ({ size }) => size);
  const candidates = pages.flatMap((lines, page) => candidatesOf(lines, page, body, named.length === 0));
  const bySize = groupBy(candidates, ({ size }) => size);
  const first = pages.findIndex((lines) => lines.length > 0);
  const largest = (pages[first] ?? []).reduce((size, line) => Math.max(size, line.turns === 0 ? line.size : 0), 0);

  let level = 0;
  for (const size of [...new Set([...bySize.keys(), ...namedBySize.keys()])].sort((a, b) => b - a)) {
    const known = commonest(namedBySize.get(size) ?? [], ({ heading }) => heading?.level);
    const same = bySize.get(size) ?? [];
    // Authors and dates are in large type too, but in one that the rest of the document does not use.
    const isByline = pages.length > 2 && size < largest && same.every(({ page }) => page === first);
    if (known === undefined && isByline && !same.some(({ text }) => NUMBERED.test(text))) continue;
    level = known ?? level + 1;
    const depths = known === undefined ? depthsOf(same.map(({ text }) => text)) : [];
    for (const [i, { lines }] of same.entries()) mark(lines, level + (depths[i] ?? 0));
  }
  const top = pages[first]?.find(({ size, heading }) => size === largest && heading)?.heading;
  if (!top) return null;
  return textOf((pages[first] as Line[]).filter(({ heading }) => heading === top)).replace(FOOTNOTE_MARKS, '');
}
