import { MAX_URL_CHARACTERS_PER_PAGE, MAX_URL_LENGTH } from '../../model/limits.ts';
import type { Attributes } from './walk-html.ts';

const MAX_SRCSET_CANDIDATES = 32;

export type Resolve = (reference: string) => URL | null;

export const isWeb = (url: URL): boolean => url.protocol === 'http:' || url.protocol === 'https:';

function parse(reference: string, base: string): URL | null {
  const url = reference.length <= MAX_URL_LENGTH ? URL.parse(reference, base) : null;
  return url && url.href.length <= MAX_URL_LENGTH ? url : null;
}

/** Resolves one page's references, against its `<base href>` if that is usable. */
export function resolverFor(pageUrl: string, baseHref: string | undefined): Resolve {
  const declared = baseHref === undefined ? null : parse(baseHref, pageUrl);
  const base = declared && isWeb(declared) ? declared.href : pageUrl;
  let spent = 0;
  return (reference) => {
    if (spent > MAX_URL_CHARACTERS_PER_PAGE) return null;
    const url = parse(reference, base);
    spent += url?.href.length ?? base.length;
    return url;
  };
}

/** The absolute http(s) form without a fragment, or null. */
export function fetchable(resolve: Resolve, reference: string): string | null {
  const url = resolve(reference);
  if (!url || !isWeb(url)) return null;
  const fragment = url.href.indexOf('#');
  return fragment < 0 ? url.href : url.href.slice(0, fragment);
}

/** A URL in a srcset may hold commas: only white space ends it. */
function srcsetUrls(srcset: string): string[] {
  const urls: string[] = [];
  const candidate = /[^\s,]\S*/g;
  for (let match = candidate.exec(srcset); match; match = candidate.exec(srcset)) {
    let end = match[0].length;
    while (match[0][end - 1] === ',') end--;
    if (urls.push(match[0].slice(0, end)) === MAX_SRCSET_CANDIDATES) break;
    if (end < match[0].length) continue;
    candidate.lastIndex = srcset.indexOf(',', candidate.lastIndex);
    if (candidate.lastIndex < 0) break;
  }
  return urls;
}

/** The files that an `<img>` or `<source>` names. Lazy loaders keep the real one in `data-src`, so that comes first. */
export function imageSources(attributes: Attributes): string[] {
  return [
    attributes.get('data-src') ?? '',
    attributes.get('src') ?? '',
    ...srcsetUrls(attributes.get('srcset') ?? ''),
    ...srcsetUrls(attributes.get('data-srcset') ?? ''),
  ].filter((source) => source.trim() !== '');
}
