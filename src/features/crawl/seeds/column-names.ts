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

export const SUREST_HEADING = URL_HEADINGS.length;

export const isPriorityHeading = (heading: string): boolean =>
  /^(?:(?:seed|crawl) )?prio(?:rity)?\b/.test(wordsOf(heading.toLowerCase()));
