import { type Column, cellOf } from './columns.ts';
import { type Emit, type Encoder, sequenceEncoder } from './write-parts.ts';

const FORMULA_START = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
const PLAIN_NUMBER = /^[+-]?\d+(?:\.\d+)?$/;

/** An apostrophe keeps a spreadsheet from running text as a formula. Some split at `;` or a tab, so those are quoted. */
function quote(text: string): string {
  const inert = FORMULA_START.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function cell(record: object, column: Column): string {
  const value = cellOf(record, column);
  if (value === null) return '';
  if (value === '') return '""';
  return quote(column.type === 'json' ? JSON.stringify(value) : String(value));
}

/** RFC 4180 with a header row. Null is an empty cell, and empty text is `""`. */
export function csvEncoder(emit: Emit, columns: readonly Column[]): Encoder<object> {
  const header = columns.map(({ name, isField }) => quote(isField ? `fields.${name}` : name));
  const row = (record: object): string => `${columns.map((column) => cell(record, column)).join(',')}\r\n`;
  return sequenceEncoder(emit, `${header.join(',')}\r\n`, row);
}
