import { type Element, isElement } from '../dom/tree.ts';

/** How far a list has been numbered. Its piece in the page's next section goes on from there. */
export interface Numbering {
  next: number;
  step: number;
  /** The number last written, and the character after it. */
  written?: number;
  delimiter: '.' | ')';
}

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});

function integer(element: Element, attribute: string): number | undefined {
  const digits = /^\s*([+-]?\d{1,8})(?!\d)/.exec(element.attributes.get(attribute) ?? '')?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function roman(number: number): string {
  const [letters, value] = ROMAN.find(([, each]) => each <= number) ?? [];
  return value === undefined ? '' : letters + roman(number - value);
}

const alphabetic = (number: number): string =>
  number < 1 ? '' : alphabetic(Math.floor((number - 1) / 26)) + String.fromCharCode(97 + ((number - 1) % 26));

export function numberingOf(list: Element): Numbering {
  const isReversed = list.attributes.has('reversed');
  const first = isReversed ? list.children.filter((child) => isElement(child) && child.name === 'li').length : 1;
  return { next: integer(list, 'start') ?? first, step: isReversed ? -1 : 1, delimiter: '.' };
}

/** The number that a browser gives the item. */
export function nextNumber(numbering: Numbering, item: Element): number {
  const number = integer(item, 'value') ?? numbering.next;
  numbering.next = number + numbering.step;
  return number;
}

/** The marker of an item, and the label that starts its text where Markdown cannot count as the list does. */
export function markerOf(list: Element, numbering: Numbering, number: number): { marker: string; label: string } {
  const type = list.attributes.get('type') ?? '';
  if (number < 0) return { marker: '- ', label: `${number}. ` };
  if (/^[ai]$/i.test(type) && number > 0 && number < 4000) {
    const letters = /a/i.test(type) ? alphabetic(number) : roman(number);
    return { marker: '- ', label: `${type < 'a' ? letters.toUpperCase() : letters}. ` };
  }
  // Renderers count up from a list's first number, and start a new list where the delimiter changes.
  if (numbering.written !== undefined && number !== numbering.written + 1) {
    numbering.delimiter = numbering.delimiter === '.' ? ')' : '.';
  }
  numbering.written = number;
  return { marker: `${number}${numbering.delimiter} `, label: '' };
}
