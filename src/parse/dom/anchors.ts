import { MAX_LINKS_PER_PAGE } from '../../core/limits.ts';
import { fetchable, resolverFor } from './addresses.ts';
import { Label } from './label.ts';
import { NOT_TEXT } from './tree.ts';
import { BLOCKS, type OnLimit, walkHtml } from './walk-html.ts';

const TOO_MANY = `links past the first ${MAX_LINKS_PER_PAGE.toLocaleString('en')} are left out`;

export interface Anchor {
  url: string;
  /** What it shows, with the alt text of its images; or else its `aria-label` or `title`. */
  text: string;
}

/** The page's http(s) links in order, each pair of URL and text once. Without `keepsFragments`, jumps within the page are left out. */
export function anchorsOf(html: string, url: string, onLimit?: OnLimit, keepsFragments = false): Anchor[] {
  const found: { href: string; shown: Label; described: Label }[] = [];
  let base: string | undefined;
  let shown: Label | undefined;
  let insideCode = 0;
  walkHtml(html, {
    onLimit,
    open(name, attributes) {
      if (name === 'base') base ??= attributes.get('href');
      else if (NOT_TEXT.has(name)) insideCode++;
      else if (name === 'img') shown?.add(` ${attributes.get('alt') ?? ''} `);
      else if (name === 'br' || BLOCKS.has(name)) shown?.add(' ');
      else if (name === 'a' || name === 'area') {
        const href = attributes.get('href')?.trim();
        if (!href || (href.startsWith('#') && !keepsFragments)) return;
        if (found.length >= MAX_LINKS_PER_PAGE) return onLimit?.(TOO_MANY);
        shown = new Label(attributes.get('alt'));
        found.push({ href, shown, described: new Label(attributes.get('aria-label') ?? attributes.get('title')) });
      }
    },
    close(name) {
      if (NOT_TEXT.has(name)) insideCode--;
      else if (name === 'a' || name === 'area') shown = undefined;
      else if (BLOCKS.has(name)) shown?.add(' ');
    },
    text(text) {
      if (insideCode === 0) shown?.add(text);
    },
  });
  const resolve = resolverFor(url, base, onLimit);
  const anchors = new Map<string, Anchor>();
  for (const link of found) {
    const page = fetchable(resolve, link.href);
    const target = page && keepsFragments ? page + (/#.*/s.exec(link.href)?.[0] ?? '') : page;
    const text = link.shown.finish() || link.described.finish();
    if (target) anchors.set(`${target} ${text}`, { url: target, text });
  }
  return [...anchors.values()];
}
