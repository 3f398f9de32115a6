// What a browser fetches in order to show a page or a style sheet, as far as that can be told without running scripts.
import { MAX_LINKS_PER_PAGE } from '../../core/limits.ts';
import { cssReferences } from '../css/references.ts';
import { fetchable, imageSources, resolverFor } from './addresses.ts';
import { type Attributes, names, type OnLimit, walkHtml } from './walk-html.ts';

export interface Requisite {
  /** Absolute, without a fragment. */
  url: string;
  isFrame: boolean;
}

const TOO_MANY = `assets past the first ${MAX_LINKS_PER_PAGE.toLocaleString('en')} are left out`;
const ASSET_LINK =
  /(?:^|\s)(?:stylesheet|icon|mask-icon|apple-touch-[a-z-]+|manifest|preload|modulepreload|search)(?:\s|$)/i;
const FRAMES = names('iframe frame');

/** For each element, the attributes that hold one URL of an asset. Those of `<img>` and `<source>` are in `imageSources`. */
const URL_ATTRIBUTES = new Map(
  Object.entries({
    'script embed track audio': ['src'],
    video: ['src', 'poster'],
    object: ['data'],
    'body table td th': ['background'],
    'image use feimage': ['href', 'xlink:href'],
  }).flatMap(([elements, attributes]) => elements.split(' ').map((name) => [name, attributes] as const)),
);

function* sourcesOf(name: string, attributes: Attributes): Generator<string | undefined> {
  if (name === 'img' || name === 'source') yield* imageSources(attributes);
  else if (name === 'input' && attributes.get('type')?.toLowerCase() === 'image') yield attributes.get('src');
  else if (name === 'link' && ASSET_LINK.test(attributes.get('rel') ?? '')) {
    // A search link is an asset only when it names an OpenSearch description, and otherwise leads to a page.
    if (/^\s*search\s*$/i.test(attributes.get('rel') ?? '') && !attributes.get('type')?.includes('opensearch')) return;
    yield attributes.get('href');
    yield* imageSources(new Map([['srcset', attributes.get('imagesrcset') ?? '']]));
  } else for (const attribute of URL_ATTRIBUTES.get(name) ?? []) yield attributes.get(attribute);
}

/** References as they are written, each once. */
class Found {
  readonly #isFrame = new Map<string, boolean>();
  readonly #onLimit: OnLimit | undefined;

  constructor(onLimit: OnLimit | undefined) {
    this.#onLimit = onLimit;
  }

  add(reference: string | undefined, isFrame = false): void {
    // A fragment names a part of the document itself, whatever the base is.
    if (!reference || /^\s*(?:#|data:|$)/i.test(reference) || this.#isFrame.has(reference)) return;
    if (this.#isFrame.size < MAX_LINKS_PER_PAGE) this.#isFrame.set(reference, isFrame);
    else this.#onLimit?.(TOO_MANY);
  }

  addCss(css: string | undefined): void {
    if (css) for (const { url } of cssReferences(css)) this.add(url);
  }

  resolve(documentUrl: string, base?: string): Requisite[] {
    const resolve = resolverFor(documentUrl, base, this.#onLimit);
    const requisites = new Map<string, Requisite>();
    for (const [reference, isFrame] of this.#isFrame) {
      const url = fetchable(resolve, reference);
      if (url !== null && !requisites.has(url)) requisites.set(url, { url, isFrame });
    }
    return [...requisites.values()];
  }
}

/** A page's style sheets, scripts, icons, images, media and frames, and the URLs in its own styles, each once. */
export function findRequisites(html: string, url: string, onLimit?: OnLimit): Requisite[] {
  const found = new Found(onLimit);
  let base: string | undefined;
  let style: string | undefined;
  walkHtml(html, {
    onLimit,
    entersTemplates: true,
    open(name, attributes) {
      if (name === 'base') base ??= attributes.get('href');
      else if (name === 'style') style = '';
      else if (FRAMES.has(name)) found.add(attributes.get('src'), true);
      else for (const source of sourcesOf(name, attributes)) found.add(source);
      found.addCss(attributes.get('style'));
    },
    text(text) {
      if (style !== undefined) style += text;
    },
    close(name) {
      if (name !== 'style') return;
      found.addCss(style);
      style = undefined;
    },
  });
  return found.resolve(url, base);
}

/** What a style sheet imports, and its fonts and images, each once. */
export function findCssRequisites(css: string, url: string, onLimit?: OnLimit): Requisite[] {
  const found = new Found(onLimit);
  found.addCss(css);
  return found.resolve(url);
}
