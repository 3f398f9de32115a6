const UNSTORABLE = /[\0\p{Surrogate}]/gu;

/** Text that every database accepts: no NUL, no lone surrogate, and at most `maxLength` UTF-16 units. */
export function storableText(text: string, maxLength: number = Number.POSITIVE_INFINITY): string {
  return (text.length > maxLength ? text.slice(0, maxLength) : text).replace(UNSTORABLE, '\ufffd');
}
