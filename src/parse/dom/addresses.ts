import { MAX_URL_CHARACTERS_PER_PAGE, MAX_URL_LENGTH } from '../../core/limits.ts';
import type { Attributes, OnLimit } from './walk-html.ts';

const TOO_LONG = `a URL of more than ${MAX_URL_LENGTH.toLocaleString('en')} characters is left out`;
const TOO_MANY = `URLs past the first ${MAX_URL_CHARACTERS_PER_PAGE.toLocaleString('en')} characters of them are left out`;
/** Such a reference holds its own content, so it is no address that could be missed. */
const INLINE = /^\s*(?:data|javascript):/i;

export type Resolve = (reference: string) => URL | null;

export const isWeb = (url: URL): boolean => url.protocol === 'http:' || url.protocol === 'https:';

function parse(reference: string, base: string, onLimit: OnLimit | undefined): URL | null {
  const url = reference.length <= MAX_URL_LENGTH ? URL.parse(reference, base) : null;
  if ((url?.href ?? reference).length <= MAX_URL_LENGTH) return url;
  if (!INLINE.test(reference)) onLimit?.(TOO_LONG);
  return null;
}

/** Resolves one page's references, against its `<base href>` if that is usable. */
export function resolverFor(pageUrl: string, baseHref: string | undefined, onLimit?: OnLimit): Resolve {
  const declared = baseHref === undefined ? null : parse(baseHref, pageUrl, onLimit);
  const base = declared && isWeb(declared) ? declared.href : pageUrl;
  let spent = 0;
  return (reference) => {
    if (spent > MAX_URL_CHARACTERS_PER_PAGE) {
      onLimit?.(TOO_MANY);
      return null;
    }
    const url = parse(reference, base, onLimit);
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
function* srcsetUrls(srcset: string): Generator<string> {
  const candidate = /[^\s,]\S*/g;
  for (let match = candidate.exec(srcset); match; match = candidate.exec(srcset)) {
    let end = match[0].length;
    while (match[0][end - 1] === ',') end--;
    yield match[0].slice(0, end);
    if (end < match[0].length) continue;
    candidate.lastIndex = srcset.indexOf(',', candidate.lastIndex);
    if (candidate.lastIndex < 0) break;
  }
}

const LAZY_SOURCES =
  'original lazy-src lazy lazyload lazy-load original-src orig-src actualsrc echo delayed-url image-src img-src'
    .split(' ')
    .map((name) => `data-${name}`);

const SRCSETS = ['srcset', 'data-srcset', 'data-lazy-srcset'];
const PLACEHOLDER =
  /(?:^|[/_-])(?:placeholder|blank|spacer|transparent|gr[ae]y|pixel|1x1|loading|lazy(?:load)?)\.\w+(?:\?|$)/i;

/** The files that an `<img>` or `<source>` names. Lazy loaders leave a placeholder in `src`, so their attributes come first. */
export function* imageSources(attributes: Attributes): Generator<string> {
  // Some of these names are also used as switches, as in `data-lazy="true"`.
  const lazy = LAZY_SOURCES.filter((name) => /[./]/.test(attributes.get(name) ?? ''));
  const isPlaceholder = PLACEHOLDER.test(attributes.get('src')?.slice(-200) ?? '');
  for (const name of ['data-src', ...lazy, ...(isPlaceholder ? [...SRCSETS, 'src'] : ['src', ...SRCSETS])]) {
    const source = attributes.get(name);
    if (source?.trim()) yield* SRCSETS.includes(name) ? srcsetUrls(source) : [source];
  }
}
