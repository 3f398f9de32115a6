import { MAX_URL_LENGTH } from '../../../core/limits.ts';
import { parsePriority } from './priority.ts';
import { isComment, mayBeCell, type Row, SPACES } from './rows.ts';
import { EXCEL_SEPARATOR_LINE, isSurelySeparated, type Layout, urlHeadingRank } from './seed-layout.ts';
import { parseSeed, parseSeeds, type SeedLine } from './seed-text.ts';

const SHOWN_LENGTH = 60;

/** The start of a user's text, safe for a terminal and without a URL's password. */
export function quoteSafely(text: string): string {
  const start = text.trim().slice(0, 1000);
  const safe = start.replace(/:[^\s/:@]+@/g, ':***@').replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, ' ');
  return `"${safe.length > SHOWN_LENGTH ? `${safe.slice(0, SHOWN_LENGTH)}…` : safe}"`;
}

function whyNoSeed(cell: string, { text }: Row): string {
  if (cell.trim() === '') return `${quoteSafely(text)} has nothing in the URL column`;
  if (cell.length > MAX_URL_LENGTH) return `${quoteSafely(cell)} is longer than ${MAX_URL_LENGTH} characters`;
  return `${quoteSafely(cell)} is not an http or https URL, nor a domain`;
}

/** Lines that were never meant as seeds: a repeated header, Excel's `sep=`, a rule or an empty row. */
const isBoilerplate = (cell: string, { text }: Row): boolean =>
  (urlHeadingRank(cell) > 0 && !/[:.]|\S\s+\S+\s+\S/.test(cell)) ||
  EXCEL_SEPARATOR_LINE.test(text) ||
  !/[\p{L}\p{N}]/u.test(text);

type Report = (row: Row, fault: string) => void;

/** CSV has no comments, so a row that starts with "#" and holds a seed can be read both ways. Neither is silent. */
function isCommentedOut(row: Row, { separator, urlColumn, allowsHash }: Layout, report: Report): boolean {
  const { text, cells } = row;
  if (!isComment(text)) return false;
  const isProse = separator === SPACES && !mayBeCell(text);
  if (urlColumn === 0 || isProse || !cells[0]?.includes('#') || !parseSeed(cells[urlColumn] ?? '')) return true;
  const isRow = allowsHash && mayBeCell(text);
  const result = isRow
    ? 'was added; to make it a comment, put a space after the "#"'
    : 'was skipped; to add it, quote its first cell';
  report(row, `${quoteSafely(text)} starts with "#", and ${result}`);
  return !isRow;
}

/** The seeds in one row. A fault is reported, in a clause that says what became of the row. */
export function seedsOfRow(row: Row, layout: Layout, report: Report): SeedLine[] {
  const { cells } = row;
  const { separator, urlColumn, priorityColumn, width, headerLine } = layout;
  if (isCommentedOut(row, layout, report)) return [];
  let cell = cells[urlColumn] ?? '';
  let seeds = parseSeeds(cell);

  if (row.line <= headerLine) {
    if (seeds.length > 0) report(row, `${quoteSafely(cell)} is above the header, and was skipped`);
    return [];
  }
  if (seeds.length > 0 && separator !== null && separator !== SPACES && cells.length > width) {
    // The URL itself may hold the separator, and lack its quotes.
    const longer = cells.slice(urlColumn).join(separator);
    const mayGoOn = !row.text.includes(`${cell}"`) && !isSurelySeparated(longer, separator);
    if (urlColumn === width - 1 && (mayGoOn || (headerLine > 0 && parseSeed(longer)))) {
      cell = longer;
      seeds = parseSeeds(longer);
    } else if (headerLine > 0 && (mayGoOn || priorityColumn !== null)) {
      const result = mayGoOn ? 'was skipped' : 'was added without a priority';
      report(
        row,
        `${quoteSafely(row.text)} has more cells than the header, and ${result}; quote a cell with "${separator}"`,
      );
      return mayGoOn ? [] : seeds;
    }
  }
  if (seeds.length === 0) {
    if (!isBoilerplate(cell, row)) report(row, `${whyNoSeed(cell, row)}, and was skipped`);
    return [];
  }
  const priority = priorityColumn === null ? '' : (cells[priorityColumn]?.trim() ?? '');
  if (priority !== '') {
    const value = parsePriority(priority, layout.decimalMark);
    for (const seed of seeds) seed.priority = value;
    if (value === null) {
      report(row, `the priority ${quoteSafely(priority)} is unclear, and was left out; write it like 2, 0.5 or 1500`);
    }
  }
  return seeds;
}
