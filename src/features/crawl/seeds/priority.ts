export type DecimalMark = '.' | ',';

const MAX_LENGTH = 40;
/** `1,500` and `1.500` are one and a half in some countries, and fifteen hundred in others. */
const EITHER_WAY = /^[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED = /^[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?$/;

/** Folds wide digits, and drops the spaces and apostrophes that group thousands. */
const folded = (text: string): string => text.normalize('NFKC').replace(/(?<=\d)[\s'’](?=\d{3}\b|%)/g, '');

/** The decimal mark of a column, if its values show one and only one. */
export function decimalMarkOf(cells: string[]): DecimalMark | null {
  const clear = cells.map((cell) => cell.trim()).filter((cell) => /^\d*[.,]\d+$/.test(cell) && !EITHER_WAY.test(cell));
  const hasComma = clear.some((cell) => cell.includes(','));
  if (hasComma === clear.some((cell) => cell.includes('.'))) return null;
  return hasComma ? ',' : '.';
}

/** A positive number as a spreadsheet writes it. Null for anything else, and for one with two readings. */
export function parsePriority(text: string, decimalMark: DecimalMark | null): number | null {
  if (text.length > MAX_LENGTH) return null;
  let digits = folded(text);
  const hasTwoReadings = EITHER_WAY.test(digits);
  if (hasTwoReadings && decimalMark === null) return null;
  const groupMark = GROUPED.exec(digits)?.[1];
  if (groupMark && !(hasTwoReadings && groupMark === decimalMark)) digits = digits.replaceAll(groupMark, '');
  const [, number = '', percent] = /^\+?(\d*[.,]?\d+(?:e[+-]?\d+)?)(%?)$/i.exec(digits) ?? [];
  const value = Number(number.replace(',', '.')) / (percent ? 100 : 1);
  return value > 0 && Number.isFinite(value) ? value : null;
}
