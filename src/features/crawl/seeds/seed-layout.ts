import { TreadlightError } from '../../../core/errors.ts';
import { type DecimalMark, decimalMarkOf } from './priority.ts';
import { isComment, mayBeCell, type Row, SPACES, splitRows } from './rows.ts';
import { parseSeed, parseSeeds, type SeedLine } from './seed-text.ts';

/** How a seed file is laid out. */
export interface Layout {
  /** Null for a plain list. */
  separator: string | null;
  urlColumn: number;
  priorityColumn: number | null;
  decimalMark: DecimalMark | null;
  /** The cells in a whole row. */
  width: number;
  /** The header's line number, or 0. */
  headerLine: number;
  /** Whether a first cell may start with "#": the table has a header, and that is no comment itself. */
  allowsHash: boolean;
  /** For a plain list that could also be a table: the separator that is in every line. */
  doubt?: string;
}

export const PLAIN_LIST: Layout = {
  separator: null,
  urlColumn: 0,
  priorityColumn: null,
  decimalMark: null,
  width: 1,
  headerLine: 0,
  allowsHash: false,
};

interface SampleRow extends Row {
  seeds: (SeedLine | null)[];
}

interface Table {
  separator: string;
  header: SampleRow | undefined;
  /** The rows that hold a seed. */
  rows: SampleRow[];
  /** More than one makes the file ambiguous. */
  urlColumns: number[];
}

/** In order of preference: a comma can also be a decimal one, and spaces can be anything. */
const SEPARATORS = ['\t', ';', ',', '|', SPACES];
const MAX_COLUMNS = 1000;
const MAX_TITLE_ROWS = 50;
export const EXCEL_SEPARATOR_LINE = /^"?sep=(.)"?\s*$/i;

/** Headings of a URL column, the surest first: `url` beside `domain` is no ambiguity. */
const URL_HEADINGS = [
  /^ur[li]s?$/,
  /^(?:(?:seed|start|page|site|web|website) ?)?(?:ur[li]|link|href|address|loc|seed|web ?site|home ?page)(?:e?s)?$/,
  /\bur[li]s?\b/,
  /^(?:domain|host|site|origin)(?: ?name)?s?$/,
];

const wordsOf = (heading: string): string =>
  heading
    .slice(0, 100)
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();

/** How surely a heading names the URL column: 0 for not at all, and SUREST_HEADING at most. */
export function urlHeadingRank(heading: string): number {
  const spellings = [wordsOf(heading), wordsOf(heading.toLowerCase())];
  const index = URL_HEADINGS.findIndex((pattern) => spellings.some((words) => pattern.test(words)));
  return index < 0 ? 0 : URL_HEADINGS.length - index;
}

const SUREST_HEADING = URL_HEADINGS.length;

const isPriorityHeading = (heading: string): boolean =>
  /^(?:(?:seed|crawl) )?prio(?:rity)?\b/.test(wordsOf(heading.toLowerCase()));

const hasSeed = (row: SampleRow): boolean => row.seeds.some(Boolean);
const seedCount = (rows: SampleRow[], column: number): number => rows.filter((row) => row.seeds[column]).length;
const isMost = <T>(items: T[], test: (item: T) => boolean): boolean => items.filter(test).length * 2 > items.length;

const allowsHash = (header: Row, separator: string): boolean =>
  !isComment(header.text) || (separator !== SPACES && header.cells[0]?.trim() === '#');

function allBest<T>(items: T[], score: (item: T) => number): T[] {
  const scores = items.map(score);
  const best = Math.max(...scores);
  return items.filter((_, index) => scores[index] === best);
}

/** Whether the first separator in a line is surely one, and not part of a URL such as `/map/@51.5,0.1`. */
export function isSurelySeparated(text: string, separator: string): boolean {
  if (!parseSeed(text)) return true;
  const at = text.indexOf(separator);
  if (separator === SPACES || at < 0) return false;
  const rest = text.slice(at + 1);
  // A spreadsheet writes a separator for each empty column.
  return text[at - 1] === '/' || /^(?:"|https?:)/i.test(rest) || rest.replaceAll(separator, '').trim() === '';
}

function headedTable(separator: string, all: SampleRow[]): Table | undefined {
  const data = all.filter(hasSeed);
  const tables = all.slice(0, MAX_TITLE_ROWS).flatMap((header) => {
    const { cells } = header;
    if (cells.length < 2 || hasSeed(header)) return [];
    const isRow = ({ text }: Row): boolean => !isComment(text) || (mayBeCell(text) && allowsHash(header, separator));
    const rows = data.filter((row) => row.line > header.line && isRow(row));
    if (rows.length === 0) return [];
    const fits = isMost(rows, (row) => row.cells.length === cells.length);
    if (!fits && (isComment(header.text) || separator === SPACES)) return [];
    const ranks = cells.slice(0, MAX_COLUMNS).map(urlHeadingRank);
    // A title such as "Links, by date" over a plain list is no header.
    const isSure = ranks.includes(SUREST_HEADING) || cells.some(isPriorityHeading);
    if (!isSure && !isMost(rows, (row) => row.cells.length > 1)) return [];
    const named = [...ranks.keys()].filter(
      (column) => ranks[column] && (seedCount(rows, column) > 0 || (fits && ranks[column] === SUREST_HEADING)),
    );
    const urlColumns = allBest(named, (column) => ranks[column] ?? 0);
    const rank = ranks[urlColumns[0] ?? -1];
    return rank ? [{ separator, header, rows, urlColumns, confidence: rank + (fits ? SUREST_HEADING : 0) }] : [];
  });
  return allBest(tables, (table) => table.confidence)[0];
}

/** With no heading that we know, the URL column is told by what it holds. */
function guessedTable(separator: string, all: SampleRow[], rows: SampleRow[]): Table {
  const width = Math.max(...rows.map((row) => row.seeds.length));
  const counts = Array.from({ length: width }, (_, column) => seedCount(rows, column));
  const most = Math.max(...counts);
  const full = [...counts.keys()].filter((column) => (counts[column] ?? 0) * 2 > most);
  const urlColumns = allBest(full, (column) => Number(rows.some((row) => row.seeds[column]?.bare === false)));
  const above = all.filter((row) => row.line < (rows[0]?.line ?? 0) && !isComment(row.text));
  const header = allBest(above, (row) => row.cells.length).find((row) => row.cells.length > 1);
  return { separator, header, rows, urlColumns };
}

function layoutOf({ separator, header, rows, urlColumns }: Table, name: string): Layout {
  const [urlColumn = 0, otherColumn] = urlColumns;
  if (otherColumn !== undefined) {
    throw new TreadlightError(
      'invalid-seeds',
      `${name} is ambiguous: columns ${urlColumn + 1} and ${otherColumn + 1} both hold URLs (see line ${rows[0]?.line}). ` +
        'Put a header row above them that calls only the right one "url".',
    );
  }
  const priorityColumn = header?.cells.findIndex(isPriorityHeading) ?? -1;
  const widths = rows.map((row) => row.cells.length).sort((a, b) => a - b);
  return {
    separator,
    urlColumn,
    priorityColumn: priorityColumn < 0 ? null : priorityColumn,
    decimalMark: decimalMarkOf(rows.map((row) => row.cells[priorityColumn] ?? '')) ?? (separator === ',' ? '.' : null),
    width: header?.cells.length ?? widths[Math.floor((widths.length - 1) / 2)] ?? 1,
    headerLine: header?.line ?? 0,
    allowsHash: header !== undefined && allowsHash(header, separator),
  };
}

/** The layout that a sample of lines shows, or null if they hold no seed. Throws if there are two readings. */
export function detectLayout(lines: string[], firstLine: number, name: string): Layout | null {
  const declared = EXCEL_SEPARATOR_LINE.exec(lines.find((line) => line.trim()) ?? '')?.[1];
  const wholeLines = lines.filter((line) => !isComment(line) && parseSeed(line)).length;
  const headed: Table[] = [];
  const guessed: Table[] = [];
  let doubt: string | undefined;

  for (const separator of declared ? [declared] : SEPARATORS) {
    const all = splitRows(lines, firstLine, separator, true)
      .rows.filter((row) => !EXCEL_SEPARATOR_LINE.test(row.text))
      .map((row) => ({ ...row, seeds: row.cells.slice(0, MAX_COLUMNS).map((cell) => parseSeeds(cell)[0] ?? null) }));
    const table = headedTable(separator, all);
    if (table) {
      headed.push(table);
      continue;
    }
    const data = all.filter((row) => hasSeed(row) && !isComment(row.text));
    if (data.length === 0) continue;
    const isSure = ({ text }: Row): boolean => text.includes(separator) && isSurelySeparated(text, separator);
    const isEven = data.length >= wholeLines && data.every((row) => row.cells.length === data[0]?.cells.length);
    const guess = guessedTable(separator, all, data);
    const headings = guess.header?.cells ?? [];
    // Whatever its words, a row with as many cells as the rows below it is a header.
    const fits = isMost(data, (row) => row.cells.length === headings.length);
    const hasHeader = separator !== SPACES && (fits || (isEven && headings.some(isPriorityHeading)));
    if (declared || hasHeader || isMost(data, isSure) || (isEven && data.some(isSure))) guessed.push(guess);
    else if (isEven && data.every((row) => row.cells.length > 1 && parseSeed(row.text)?.url !== row.seeds[0]?.url)) {
      doubt ??= separator;
    }
  }

  const yieldOf = (table: Table): number => seedCount(table.rows, table.urlColumns[0] ?? 0);
  const table = allBest(headed, yieldOf)[0] ?? allBest(guessed, yieldOf).find((best) => yieldOf(best) >= wholeLines);
  if (table) return layoutOf(table, name);
  return wholeLines > 0 ? { ...PLAIN_LIST, doubt } : null;
}
