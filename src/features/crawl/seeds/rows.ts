/** Stands for any run of spaces, as in a table that was typed or printed. */
export const SPACES = ' ';

const MAX_ROW_LINES = 100;
const MAX_CELL_LENGTH = 64 * 1024;

export interface Row {
  /** The number of its first line. */
  line: number;
  /** Its first line, as written. */
  text: string;
  /** Without quotes, and without the empty ones at the end. */
  cells: string[];
}

/** `#N/A` and `#REF!` are a spreadsheet's errors, and `//example.com` is a URL. */
const COMMENT = /^\s*(?:#(?!N\/A|(?:REF|VALUE|DIV\/0|NUM|NULL|ERROR)!|NAME\?)|\/\/(?:\s|\/|$|https?:))/;

export const isComment = (text: string): boolean => COMMENT.test(text);

/** In a table this may be a name, such as "#1 Boat Hire". A comment by a person mostly has a space after its mark. */
export const mayBeCell = (text: string): boolean => /^\s*#[^\s#]/.test(text);

function closingQuote(text: string, from: number): number {
  let at = text.indexOf('"', from);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

/**
 * Cells by RFC 4180, where a quoted one may run on into the following lines. Unlike a CSV library, this takes a
 * stray quote for text, so that one bad line cannot swallow the rest of the file.
 */
function quotedCells(lines: string[], first: number, separator: string): { cells: string[]; last: number } {
  const cells: string[] = [];
  let last = first;
  let text = lines[first] ?? '';
  for (let at = 0; at <= text.length; ) {
    const end = text.indexOf(separator, at);
    const plain = text.slice(at, end < 0 ? text.length : end);
    const opening = plain.trimStart().startsWith('"') ? text.indexOf('"', at) : -1;
    const quoted = opening < 0 ? null : quotedCell(text.slice(opening + 1), lines, last, first, separator);
    if (quoted) {
      cells.push(quoted.value);
      last = quoted.last;
      text = quoted.rest;
      at = 0;
    } else {
      cells.push(plain);
      at += plain.length + 1;
    }
  }
  return { cells, last };
}

/** The cell whose opening quote comes just before `start`, and what follows its separator. Null for a stray quote. */
function quotedCell(
  start: string,
  lines: string[],
  line: number,
  first: number,
  separator: string,
): { value: string; rest: string; last: number } | null {
  let value = '';
  let text: string | undefined = start;
  for (let last = line; text !== undefined && last - first < MAX_ROW_LINES; text = lines[++last]) {
    const closing = closingQuote(text, 0);
    if (closing < 0) {
      value += `${text}\n`;
      if (value.length > MAX_CELL_LENGTH) return null;
      continue;
    }
    const end = text.indexOf(separator, closing + 1);
    if (text.slice(closing + 1, end < 0 ? text.length : end).trim() !== '') return null;
    value += text.slice(0, closing);
    return { value: value.replaceAll('""', '"'), rest: end < 0 ? '' : text.slice(end + 1), last };
  }
  return null;
}

function startOfLookahead(lines: string[]): number {
  const earliest = Math.max(0, lines.length - MAX_ROW_LINES);
  let start = lines.length;
  for (let length = 0; start > earliest && length <= MAX_CELL_LENGTH; ) length += lines[--start]?.length ?? 0;
  return start;
}

/**
 * The rows in `lines`, of which the first has the number `firstLine`; with no separator, each is one cell.
 * Unless `isEnd`, the last lines are left for the next call, since a row may go on past them.
 */
export function splitRows(
  lines: string[],
  firstLine: number,
  separator: string | null,
  isEnd: boolean,
): { rows: Row[]; linesUsed: number } {
  const rows: Row[] = [];
  const stop = isEnd ? lines.length : startOfLookahead(lines);
  let index = 0;
  for (; index < stop; index++) {
    const text = lines[index] ?? '';
    const line = firstLine + index;
    let cells: string[];
    if (separator === null) cells = [text];
    else if (separator === SPACES) cells = text.trim().split(/\s+/);
    else if (!text.includes('"') || (isComment(text) && !mayBeCell(text))) cells = text.split(separator);
    else ({ cells, last: index } = quotedCells(lines, index, separator));
    while (cells.at(-1)?.trim() === '') cells.pop();
    if (cells.length > 0) rows.push({ line, text, cells });
  }
  return { rows, linesUsed: index };
}
