import { MAX_TITLE_LENGTH } from '../core/limits.ts';
import { detached, storableText } from '../core/text.ts';

const FRONT_MATTER = /^---\r?\n(.*?)\n---\s/s;
const TITLE_KEY = /^title:[ \t]*(["']?)([^|>\s].*?)\1[ \t]*$/m;
const HEADING = /^\s*(?:#[ \t]+(.+)|(\S.*)\r?\n=+[ \t]*(?:\r?\n|$))/;

/** The `title` in a Markdown text's front matter, or else the heading that it starts with. */
export function markdownTitle(source: string): string | null {
  const [whole = '', frontMatter = ''] = FRONT_MATTER.exec(source) ?? [];
  const heading = HEADING.exec(source.slice(whole.length));
  const title = TITLE_KEY.exec(frontMatter)?.[2] ?? heading?.[1]?.replace(/ #+$/, '') ?? heading?.[2];
  return title?.trim() ? detached(storableText(title.trim(), MAX_TITLE_LENGTH)) : null;
}
