const INLINE_TAG = String.raw`<\/?(?:span|b|i|em|strong|small|font|sup|sub)(?:\s[^<>]{0,200})?>`;
/** A reading or its brackets, with their text up to the next tag that is not mere style; or the end of a word. */
const ANNOTATION = new RegExp(
  String.raw`<r([tp])(?:\s[^<>]{0,200})?>((?:[^<>]|${INLINE_TAG}){0,600})(?=<)|<\/ruby>(?!<ruby)`,
  'gi',
);

/**
 * Takes the readings out of ruby, where they stand between the characters of a word and would hide it from a search.
 * Both results are HTML in UTF-8, as the page must be. Null if it has no readings.
 */
export function separateRuby(page: Buffer): { base: Buffer; readings: Buffer } | null {
  if (!page.includes('<rt') && !page.includes('<RT')) return null;
  const readings: string[] = [];
  const base = page.toString('latin1').replace(ANNOTATION, (match, letter: string | undefined, text: string) => {
    if (letter?.toLowerCase() !== 'p') readings.push(letter ? text : ' ');
    return letter ? '' : match;
  });
  return { base: Buffer.from(base, 'latin1'), readings: Buffer.from(readings.join(''), 'latin1') };
}
