import { MAX_LINKS_PER_PAGE } from '../../core/limits.ts';
import { cssReferences } from '../css/references.ts';
import { refreshTarget } from '../html/metadata.ts';
import { fetchable, imageSources, resolverFor } from './addresses.ts';
import { Label } from './label.ts';
import { NOT_TEXT } from './tree.ts';
import { type Attributes, BLOCKS, type OnLimit, walkHtml } from './walk-html.ts';

export type MediaKind = 'images' | 'video' | 'audio';

export interface FoundMedia {
  url: string;
  /** What the page uses it as. Only its bytes tell what it is. */
  kind: MediaKind;
  alt: string | null;
  caption: string | null;
}

/** `page` is another page that is named without an anchor, as by a frame, a refresh or `rel=next`. */
type Kind = MediaKind | 'other' | 'canonical' | 'page';

export interface Reference {
  url: string;
  kind: 'asset' | 'canonical' | 'page';
}

interface Embedded {
  url: string;
  kind: Kind;
  /** Both are filled in later: the `<img>` of a picture follows its sources, and a caption its figure. */
  alt: Label;
  caption: Label | undefined;
}

const OPEN_GRAPH = /^og:(image|video|audio)(?::url|:secure_url)?$/;
const ASSET_LINK = /(?:^|\s)(?:stylesheet|icon|apple-touch-icon|manifest|preload|modulepreload)(?:\s|$)/i;
const CANONICAL_LINK = /(?:^|\s)canonical(?:\s|$)/i;
const PAGE_LINK = /(?:^|\s)(?:alternate|next|prev|previous)(?:\s|$)/i;
const ASSETS: readonly Kind[] = ['images', 'video', 'audio', 'other'];
const TOO_MANY = `media and assets past the first ${MAX_LINKS_PER_PAGE.toLocaleString('en')} are left out`;

function linkKind(rel: string): Kind | undefined {
  if (ASSET_LINK.test(rel)) return 'other';
  if (CANONICAL_LINK.test(rel)) return 'canonical';
  return PAGE_LINK.test(rel) ? 'page' : undefined;
}

const describe = (attributes: Attributes): string =>
  attributes.get('alt') || attributes.get('aria-label') || attributes.get('title') || '';

function findEmbedded(html: string, pageUrl: string, kinds: readonly Kind[], onLimit?: OnLimit): Embedded[] {
  const found: Embedded[] = [];
  const figures: Label[] = [];
  const holders: { kind: MediaKind; alt: Label }[] = [];
  let caption: Label | undefined;
  let openGraphAlt: Label | undefined;
  let base: string | undefined;
  let style: string | undefined;
  let insideCode = 0;

  const add = (kind: Kind | undefined, url: string | undefined, alt: Label = new Label()): void => {
    if (!url?.trim() || !kind || !kinds.includes(kind)) return;
    if (found.length < MAX_LINKS_PER_PAGE) found.push({ url, kind, alt, caption: figures.at(-1) });
    else onLimit?.(TOO_MANY);
  };
  const addCss = (css: string | undefined): void => {
    if (!css || !kinds.includes('other')) return;
    for (const { url } of cssReferences(css)) if (!url.startsWith('#')) add('other', url);
  };
  const addOpenGraph = (property: string, content: string): void => {
    if (property === 'og:image:alt') openGraphAlt?.add(content);
    const kind = OPEN_GRAPH.exec(property)?.[1];
    if (kind === 'video' || kind === 'audio') add(kind, content);
    if (kind !== 'image') return;
    if (property === 'og:image' || !openGraphAlt) openGraphAlt = new Label();
    add('images', content, openGraphAlt);
  };
  const open = (name: string, attributes: Attributes): void => {
    const holder = holders.at(-1);
    if (NOT_TEXT.has(name)) insideCode++;
    if (name === 'br' || BLOCKS.has(name)) caption?.add(' ');
    addCss(attributes.get('style'));
    if (name === 'base') base ??= attributes.get('href');
    else if (name === 'style') style = '';
    else if (name === 'figure') figures.push(new Label());
    else if (name === 'figcaption') caption = figures.at(-1);
    else if (name === 'picture') holders.push({ kind: 'images', alt: new Label() });
    else if (name === 'video' || name === 'audio') {
      const alt = new Label(describe(attributes));
      holders.push({ kind: name, alt });
      add(name, attributes.get('src'), alt);
      add('images', attributes.get('poster'), alt);
    } else if (name === 'img') {
      const alt = holder?.kind === 'images' ? holder.alt : new Label();
      alt.add(`${describe(attributes)} `);
      for (const source of imageSources(attributes)) add('images', source, alt);
    } else if (name === 'source' && holder) {
      const kind = attributes.get('type')?.startsWith('audio/') ? 'audio' : holder.kind;
      for (const source of imageSources(attributes)) add(kind, source, holder.alt);
    } else if (name === 'meta') {
      const property = attributes.get('property') ?? attributes.get('name') ?? '';
      addOpenGraph(property.toLowerCase(), attributes.get('content') ?? '');
      if (attributes.get('http-equiv')?.toLowerCase() === 'refresh')
        add('page', refreshTarget(attributes.get('content') ?? '') ?? undefined);
    } else if (name === 'script' || name === 'track' || name === 'embed') add('other', attributes.get('src'));
    else if (name === 'object') add('other', attributes.get('data'));
    else if (name === 'link') add(linkKind(attributes.get('rel') ?? ''), attributes.get('href'));
    else if (name === 'iframe' || name === 'frame') add('page', attributes.get('src'));
  };
  walkHtml(html, {
    open,
    onLimit,
    close(name) {
      if (name === 'style') {
        addCss(style);
        style = undefined;
      }
      if (NOT_TEXT.has(name)) insideCode--;
      else if (name === 'figure') figures.pop();
      else if (name === 'figcaption') caption = undefined;
      else if (name === 'picture' || name === 'video' || name === 'audio') holders.pop();
    },
    text(text) {
      if (style !== undefined) style += text;
      if (insideCode === 0) caption?.add(text);
    },
  });

  const resolve = resolverFor(pageUrl, base, onLimit);
  return found.flatMap((item) => {
    const url = fetchable(resolve, item.url);
    return url ? [{ ...item, url }] : [];
  });
}

/** The media of the wanted kinds, each URL once, with the first alt text and caption given. A poster is an image. */
export function findMedia(html: string, url: string, kinds: readonly MediaKind[], onLimit?: OnLimit): FoundMedia[] {
  const media = new Map<string, FoundMedia>();
  for (const item of findEmbedded(html, url, kinds, onLimit)) {
    const entry = media.get(item.url) ?? { url: item.url, kind: item.kind as MediaKind, alt: null, caption: null };
    entry.alt ??= item.alt.finish() || null;
    entry.caption ??= item.caption?.finish() || null;
    media.set(item.url, entry);
  }
  return [...media.values()];
}

/** What a check of links must request besides those that a crawl follows: assets and the canonical link, each once. */
export function findAssets(html: string, url: string, onLimit?: OnLimit): string[] {
  return [...new Set(findEmbedded(html, url, [...ASSETS, 'canonical'], onLimit).map((item) => item.url))];
}

/** The URLs that a page names outside its anchors, each once for each kind. */
export function findReferences(html: string, url: string, onLimit?: OnLimit): Reference[] {
  const references = new Map<string, Reference>();
  for (const item of findEmbedded(html, url, [...ASSETS, 'canonical', 'page'], onLimit)) {
    const kind = item.kind === 'canonical' || item.kind === 'page' ? item.kind : 'asset';
    references.set(`${kind} ${item.url}`, { url: item.url, kind });
  }
  return [...references.values()];
}
