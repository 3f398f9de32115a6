import { TreadlightError } from '../../core/errors.ts';

export interface Paging {
  /** 100 by default, and at most 1,000. */
  limit?: number | undefined;
  /** The `next` of the page before. */
  cursor?: string | undefined;
}

/** One page of a list. The list has ended when `next` is null, and not before, however short a page is. */
export interface Listing<Item> {
  items: Item[];
  next: string | null;
}

type Position = readonly (string | number)[];

const DEFAULT_LIMIT = 100;
const MAX_LIMIT = 1000;

export function pageSize({ limit = DEFAULT_LIMIT }: Paging): number {
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIMIT) return limit;
  throw new TreadlightError('invalid-usage', `limit takes a whole number from 1 to ${MAX_LIMIT}, not ${limit}.`);
}

/** A cursor names its list, so that it is refused by any other. */
export function listingOf<Item>(items: Item[], list: string, last: Position | undefined): Listing<Item> {
  return { items, next: last ? Buffer.from(JSON.stringify([list, ...last])).toString('base64url') : null };
}

function decoded(cursor: string): unknown[] {
  try {
    return [JSON.parse(Buffer.from(cursor, 'base64url').toString())].flat();
  } catch {
    return [];
  }
}

export function positionIn(cursor: string, list: string, shape: readonly ('string' | 'number')[]): Position {
  const [name, ...position] = decoded(cursor);
  const fits = (value: unknown, i: number): boolean =>
    shape[i] === 'number' ? Number.isSafeInteger(value) : typeof value === 'string' && !value.includes('\0');
  if (name === list && position.length === shape.length && position.every(fits)) return position as Position;
  throw new TreadlightError('invalid-usage', 'The cursor is not one of this list. Pass "next" back as it came.');
}
