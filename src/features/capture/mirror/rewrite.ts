// Replaces the URLs in a page or a style sheet. Everything else stays as it was written.
import { Tokenizer } from 'htmlparser2';
import { cssReferences, cssUrl } from '../../../parse/css/references.ts';
import { names } from '../../../parse/dom/walk-html.ts';
import { refreshTarget } from '../../../parse/html/metadata.ts';

/** A `link` leads to another page, an `asset` is loaded with this one, and a `name` only identifies something. */
export type Use = 'link' | 'asset' | 'name';

/** Gives what takes the place of a reference. */
export type Relocate = (reference: string, use: Use) => string;

/** A document that has been read once, and can be written with any `Relocate`. */
export interface Template {
  /** Its `<base href>`, which is left out when it is written. */
  base: string | undefined;
  write(relocate: Relocate): string;
}

type Piece = string | ((relocate: Relocate) => string);

interface Tag {
  name: string;
  /** By their names in lower case. Of two with one name the first counts, as in browsers. */
  attributes: Map<string, { name: string; value: string }>;
  start: number;
}

const LINKS = names('a area');
const ASSET_ATTRIBUTES = names('src data-src poster background');
const SOURCE_SETS = names('srcset data-srcset imagesrcset');
const OTHER_ATTRIBUTES = names('href xlink:href data action formaction cite style srcdoc http-equiv');
const ASSET_LINK = /stylesheet|icon|apple-touch|manifest|preload/i;
/** From disk, a request with either of these fails its check of the origin. */
const ORIGIN_CHECKS = ['integrity', 'crossorigin'];
const IS_DATA = /json/i;
const IS_LIVE = /^\s*(?:https?|data):/i;
/** A URL in a source set may hold commas, though not at its end. Its descriptors run to the next comma. */
const CANDIDATE = /([^\s,](?:\S*[^\s,])?)(\s[^,]*)?/g;
const MAX_NESTED_DOCUMENTS = 2;

const writeAll = (pieces: readonly Piece[], relocate: Relocate): string =>
  pieces.map((piece) => (typeof piece === 'string' ? piece : piece(relocate))).join('');

function rewriteCss(css: string, relocate: Relocate): string {
  let [written, from] = ['', 0];
  for (const { url, start, end } of cssReferences(css)) {
    const target = relocate(url, 'asset');
    if (target !== url) [written, from] = [written + css.slice(from, start) + cssUrl(target), end];
  }
  return written + css.slice(from);
}

export const cssTemplate = (css: string): Template => ({
  base: undefined,
  write: (relocate) => rewriteCss(css, relocate),
});

const valueIn = ({ attributes }: Tag, name: string): string | undefined => attributes.get(name)?.value;

function useOfHref(tag: Tag): Use {
  if (tag.name !== 'link') return LINKS.has(tag.name) ? 'link' : 'asset';
  const rel = valueIn(tag, 'rel') ?? '';
  return ASSET_LINK.test(rel) ? 'asset' : /canonical/i.test(rel) ? 'name' : 'link';
}

function rewriteValue(tag: Tag, name: string, value: string, relocate: Relocate, depth: number): string {
  if (ASSET_ATTRIBUTES.has(name) || (name === 'data' && tag.name === 'object')) {
    // Many scripts keep other things than URLs in `data-src`.
    return name === 'data-src' && !/[./]/.test(value) ? value : relocate(value, 'asset');
  }
  if (name === 'href' || name === 'xlink:href') return relocate(value, useOfHref(tag));
  if (name === 'action' || name === 'formaction' || name === 'cite') return relocate(value, 'link');
  if (name === 'style') return rewriteCss(value, relocate);
  if (SOURCE_SETS.has(name)) return value.replace(CANDIDATE, (_, url, rest = '') => relocate(url, 'asset') + rest);
  if (name === 'srcdoc' && depth < MAX_NESTED_DOCUMENTS) return htmlTemplate(value, false, depth + 1).write(relocate);
  const target = name === 'content' && /^refresh$/i.test(valueIn(tag, 'http-equiv') ?? '') && refreshTarget(value);
  return target ? `${Number.parseInt(value, 10) || 0}; url=${relocate(target, 'link')}` : value;
}

const quoted = (value: string): string =>
  `"${value.replaceAll('&', '&amp;').replaceAll('"', '&quot;').replaceAll('<', '&lt;')}"`;

function writeTag(tag: Tag, source: string, relocate: Relocate, depth: number): string {
  const values = new Map<string, string>();
  for (const [name, { value }] of tag.attributes) values.set(name, rewriteValue(tag, name, value, relocate, depth));
  if (tag.name === 'base') values.delete('href');
  if (!IS_LIVE.test(values.get('src') ?? values.get('href') ?? ''))
    for (const name of ORIGIN_CHECKS) values.delete(name);
  if ([...tag.attributes].every(([name, { value }]) => values.get(name) === value)) return source;
  const attributes = Array.from(values, ([name, value]) => ` ${tag.attributes.get(name)?.name}=${quoted(value)}`);
  return `${source.slice(0, 1 + tag.name.length)}${attributes.join('')}${source.endsWith('/>') ? '/>' : '>'}`;
}

const mayHoldUrl = (name: string): boolean =>
  ASSET_ATTRIBUTES.has(name) || SOURCE_SETS.has(name) || OTHER_ATTRIBUTES.has(name);

/** A policy names the origins that a page may load from, which a file on disk is never among. */
const isPolicy = (tag: Tag): boolean => /^content-security-policy$/i.test(valueIn(tag, 'http-equiv') ?? '');

function loadsScript(tag: Tag): boolean {
  if (tag.name === 'script') return !IS_DATA.test(valueIn(tag, 'type') ?? '');
  return tag.name === 'link' && (/modulepreload/i.test(valueIn(tag, 'rel') ?? '') || valueIn(tag, 'as') === 'script');
}

/** `dropsScripts` is for a page that has been rendered, whose scripts would start again and replace what they drew. */
export function htmlTemplate(html: string, dropsScripts: boolean, depth = 0): Template {
  const pieces: Piece[] = [];
  let base: string | undefined;
  let copied = 0;
  let tag: Tag = { name: '', attributes: new Map(), start: 0 };
  let attribute = { name: '', value: '' };
  /** An open `style`, or a script that is dropped, and where what is replaced of it starts. */
  let open: { name: string; start: number } | undefined;

  function replace(start: number, end: number, piece: Piece): void {
    pieces.push(html.slice(copied, start), piece);
    copied = end;
  }
  function endStartTag(last: number): void {
    const [current, end] = [tag, last + 1];
    const { name, start } = current;
    if (open) return;
    if (name === 'base') base ??= valueIn(current, 'href');
    if (dropsScripts && name === 'script' && loadsScript(current)) open = { name, start };
    else if (isPolicy(current) || (dropsScripts && loadsScript(current))) replace(start, end, '');
    else if ([...current.attributes.keys()].some(mayHoldUrl))
      replace(start, end, (relocate) => writeTag(current, html.slice(start, end), relocate, depth));
    if (name === 'style') open = { name, start: end };
  }
  function close(start: number, end: number): void {
    const element = open;
    if (element?.name === 'script') replace(element.start, end, '');
    else if (element)
      replace(element.start, start, (relocate) => rewriteCss(html.slice(element.start, start), relocate));
    open = undefined;
  }
  const ignore = (): void => {};
  const tokenizer = new Tokenizer(
    {},
    {
      onopentagname(start, end) {
        tag = { name: html.slice(start, end).toLowerCase(), attributes: new Map(), start: start - 1 };
      },
      onattribname(start, end) {
        attribute = { name: html.slice(start, end), value: '' };
      },
      onattribdata(start, end) {
        attribute.value += html.slice(start, end);
      },
      onattribentity(codePoint) {
        attribute.value += String.fromCodePoint(codePoint);
      },
      onattribend() {
        const name = attribute.name.toLowerCase();
        if (!tag.attributes.has(name)) tag.attributes.set(name, attribute);
      },
      onopentagend: endStartTag,
      onselfclosingtag(last) {
        const wasOpen = open;
        endStartTag(last);
        if (!wasOpen) close(last + 1, last + 1);
      },
      onclosetag(start, end) {
        if (open?.name === html.slice(start, end).toLowerCase())
          close(start - 2, html.indexOf('>', end) + 1 || html.length);
      },
      ...{ ontext: ignore, ontextentity: ignore, oncdata: ignore, oncomment: ignore, ondeclaration: ignore },
      ...{ onprocessinginstruction: ignore, onend: ignore },
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  close(html.length, html.length);
  pieces.push(html.slice(copied));
  return { base, write: (relocate) => writeAll(pieces, relocate) };
}
