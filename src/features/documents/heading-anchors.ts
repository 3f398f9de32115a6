// Markdown has no place for a heading's anchor, so each heading is found again in the HTML, by its words.
import { type Attributes, HEADINGS, walkHtml } from '../../parse/dom/walk-html.ts';
import { decodeEscapes } from '../../url/escapes.ts';

/** How many headings ahead to look for one that has lost some words, such as a hidden "Permalink", in the Markdown. */
const MAX_SKIPPED = 30;
const MAX_ANCHOR_LENGTH = 500;
/** Their ids stand for the whole page. */
const PAGE_ELEMENTS = new Set(['html', 'body', 'main']);

interface HtmlHeading {
  level: number;
  words: string;
  anchor: string | undefined;
}

const wordsOf = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');

function idOf(name: string, attributes: Attributes): string | undefined {
  const id = attributes.get('id') || (name === 'a' ? attributes.get('name') : undefined);
  return id && id.length <= MAX_ANCHOR_LENGTH && !PAGE_ELEMENTS.has(name) ? id : undefined;
}

/** A heading is reached by its own id, by one inside it, or by one with no text between, such as its section's. */
function headingsOf(html: string): HtmlHeading[] {
  const headings: HtmlHeading[] = [];
  let idsBefore: string[] = [];
  let open: { name: string; text: string; ids: string[]; permalink?: string } | undefined;
  walkHtml(html, {
    open(name, attributes) {
      if (!open && HEADINGS.has(name)) open = { name, text: '', ids: [] };
      const id = idOf(name, attributes);
      if (id) (open?.ids ?? idsBefore).push(id);
      const href = attributes.get('href');
      if (open && href?.startsWith('#')) open.permalink = decodeEscapes(href.slice(1));
      if (open && name === 'img') open.text += attributes.get('alt') ?? '';
    },
    text(text) {
      if (open) open.text += text;
      else if (idsBefore.length > 0 && text.trim()) idsBefore = [];
    },
    close(name) {
      if (name !== open?.name) return;
      const { ids, permalink, text } = open;
      const all = ids.concat(idsBefore.reverse());
      headings.push({
        level: Number(name[1]),
        words: wordsOf(text),
        anchor: all.find((id) => id === permalink) ?? all[0],
      });
      [open, idsBefore] = [undefined, []];
    },
  });
  return headings;
}

/** Gives the function that names the anchor of each heading of the page's Markdown, asked in their order. */
export function anchorFinder(html: string): (title: string, level: number) => string | undefined {
  const headings = headingsOf(html);
  /** For each text, the positions of the headings that have it, the last first. */
  const positions = new Map<string, number[]>();
  for (let at = headings.length - 1; at >= 0; at--) {
    const { words } = headings[at] as HtmlHeading;
    if (!positions.get(words)?.push(at)) positions.set(words, [at]);
  }
  let next = 0;
  return (title, level) => {
    const words = wordsOf(title);
    const same = positions.get(words) ?? [];
    while ((same.at(-1) ?? next) < next) same.pop();
    const exact = same.slice(-MAX_SKIPPED).findLast((at) => headings[at]?.level === level) ?? same.at(-1);
    const near = (each: HtmlHeading): boolean => each.level === level && words !== '' && each.words.includes(words);
    const at = exact ?? next + headings.slice(next, next + MAX_SKIPPED).findIndex(near);
    if (at < next) return undefined;
    next = at + 1;
    return headings[at]?.anchor;
  };
}
