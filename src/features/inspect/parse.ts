import { htmlReader } from '../../parse/document-readers.ts';
import { fetchable, resolverFor } from '../../parse/dom/addresses.ts';
import { anchorsOf } from '../../parse/dom/anchors.ts';
import type { Byline } from '../../parse/dom/byline.ts';
import { jsonLd } from '../../parse/dom/json-ld.ts';
import { toMarkdown } from '../../parse/markdown/markdown.ts';
import { parseTypedUrl } from '../../store/read/url-keys.ts';

export interface ParsedPage extends Byline {
  title: string | null;
  description: string | null;
  language: string | null;
  canonical: string | null;
  noindex: boolean;
  nofollow: boolean;
  links: { url: string; text: string }[];
  text: string;
  markdown: string;
  jsonld: object[];
  /** What limits left out, in clauses such as "links past the first 50,000 are left out". */
  warnings: string[];
}

export function parseHtml(html: string, typed: string): ParsedPage {
  const { url } = parseTypedUrl(typed)[0];
  const bytes = Buffer.from(html);
  const facts = htmlReader.parse(bytes, 'text/html; charset=utf-8');
  const { title, description, language, canonical, base, noindex, nofollow } = facts;
  const losses = new Set<string>();
  const onLimit = (loss: string): void => void losses.add(loss);
  const byline: Byline = { author: null, publishedAt: null };
  const markdown = toMarkdown(html, url, { onLimit, onByline: (found) => Object.assign(byline, found) });
  return {
    title,
    description,
    ...byline,
    language,
    canonical: canonical === null ? null : fetchable(resolverFor(url, base ?? undefined, onLimit), canonical),
    noindex,
    nofollow,
    links: anchorsOf(html, url, onLimit),
    text: htmlReader.text({ bytes, charset: 'utf-8' }),
    markdown,
    jsonld: jsonLd(html, onLimit),
    warnings: [...losses],
  };
}

/** The task for the page process. It gives JSON, so that the server does not build the links a second time. */
export const run = ({ html, url }: { html: string; url: string }): string => JSON.stringify(parseHtml(html, url));
