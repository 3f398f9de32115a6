import { headerValues } from '../../core/response.ts';
import type { ParsedHead } from './head-reader.ts';

/** How a body ends: after so many bytes, at its last chunk, or when the connection closes. */
export type BodyEnd = number | 'chunked' | 'close';

export interface Framing {
  end: BodyEnd;
  /** Whether the connection may carry another request. Any doubt about where the reply ends means no. */
  reusable: boolean;
}

function listed(values: string[]): string[] {
  if (values.length === 0) return values;
  const first = values[0] as string;
  if (values.length === 1 && !first.includes(',')) return [first.toLowerCase()];
  return values
    .join(',')
    .toLowerCase()
    .split(',')
    .map((item) => item.trim());
}

/** Null if the reply states lengths that disagree, which browsers refuse too. */
export function framingOf({ head: { status, headers }, modern, mended }: ParsedHead): Framing | null {
  const connection = listed(headerValues(headers, 'connection'));
  const codings = listed(headerValues(headers, 'transfer-encoding'));
  const stated = listed(headerValues(headers, 'content-length'));
  const persists = !mended && !connection.includes('close') && (modern || connection.includes('keep-alive'));
  const lengths = stated.filter((length) => /^\d+$/.test(length)).map(Number);
  const length = lengths[0];
  // A 304 may state the length of the body that it stands for; a 204 has no such excuse.
  if (status === 204 || status === 304)
    return { end: 0, reusable: persists && codings.length === 0 && (status === 304 || !length) };
  if (codings.includes('chunked'))
    return { end: 'chunked', reusable: persists && modern && codings.length === 1 && stated.length === 0 };
  if (length === undefined) return { end: 'close', reusable: false };
  if (lengths.some((other) => other !== length)) return null;
  return { end: length, reusable: persists && codings.length === 0 && lengths.length === stated.length };
}
