const UNSTORABLE = /[\0\p{Surrogate}]/gu;

/** Text that every database accepts: no NUL, no lone surrogate, and at most `maxLength` UTF-16 units. */
export function storableText(text: string, maxLength: number = Number.POSITIVE_INFINITY): string {
  return (text.length > maxLength ? text.slice(0, maxLength) : text).replace(UNSTORABLE, '\ufffd');
}

/** A copy, since a substring keeps the whole of its source in memory. */
export const detached = (text: string): string => Buffer.from(text).toString();
