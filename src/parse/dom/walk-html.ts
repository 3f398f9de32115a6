import { type Attributes, NO_ATTRIBUTES } from './attributes.ts';
import { MAX_ATTRIBUTES, tokenize } from './tokenize.ts';

export { type Attributes, NO_ATTRIBUTES };

/** Told what a limit left out of a page, in a clause such as "links past the first 50,000 are left out". */
export type OnLimit = (loss: string) => void;

/** Every `open` is matched by one `close`, properly nested, whatever the markup. */
export interface HtmlVisitor {
  open(name: string, attributes: Attributes): void;
  close(name: string): void;
  text(text: string): void;
  onLimit?: OnLimit | undefined;
  /** Also visits what is inside a `<template>`, which is no part of the page until a script uses it. */
  entersTemplates?: boolean;
}

/** Deeper elements become siblings, as in browsers. This is what makes recursion over a page safe. */
const MAX_DEPTH = 256;
/** A page can make up any number of names. Past this many, those of closed elements are forgotten. */
const MAX_NAMES = 512;
const TOO_MANY_ATTRIBUTES = `an element's attributes past the first ${MAX_ATTRIBUTES} are ignored`;
const SHADOW_ROOT_MODE = /^(?:open|closed)$/i;

export const names = (list: string): ReadonlySet<string> => new Set(list.split(' '));

export const HEADINGS = names('h1 h2 h3 h4 h5 h6');
export const BLOCKS = names(
  'address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure footer ' +
    'form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol p pre section summary table tbody td ' +
    'tfoot th thead tr ul',
);
export const VOID = names('area base br col embed frame hr img input link meta param source track wbr');
/** Their text has no character references. */
export const RAW_TEXT = names('script style xmp');
const IN_HEAD = names('base link meta noscript script style template title');
const TABLE_PARTS = names('caption colgroup table tbody td tfoot th thead tr');
const CELLS = names('td th caption template');
const TABLE = names('table');
const LISTS = names('ul ol menu dl td th');
const PARAGRAPH = names('p');
const PARAGRAPH_SCOPE = names('td th button object template');

type Rule = readonly [ends: ReadonlySet<string>, unlessInside: ReadonlySet<string>];
const rule = (starts: string, ends: string, scope: ReadonlySet<string>): [string, Rule][] =>
  starts.split(' ').map((name) => [name, [names(ends), scope]]);

/** Start tags that end an element whose end tag may be left out. */
const IMPLIED_ENDS = new Map<string, Rule>([
  ...rule('li', 'li', LISTS),
  ...rule('dd dt', 'dd dt', LISTS),
  ...rule('td th', 'td th', TABLE),
  ...rule('tr', 'tr caption colgroup', TABLE),
  ...rule('tbody thead tfoot', 'tbody thead tfoot caption colgroup', TABLE),
  ...rule('option', 'option', names('select')),
  ...rule('rt rp', 'rt rp', names('ruby')),
  ...rule('a', 'a', CELLS),
]);

/** SVG 1.1 writes a link's address in `xlink:href`. Where both are given, `href` wins. */
function withPlainHref(attributes: Attributes): Attributes {
  const href = attributes.get('xlink:href');
  return href === undefined ? attributes : new Map([['href', href], ...attributes]);
}

/** The open elements. Each question takes constant time, where the usual parsers scan their stack. */
class OpenElements {
  private readonly stack: string[] = [];
  private readonly depths = new Map<string, number[]>();
  private readonly visitor: HtmlVisitor;

  constructor(visitor: HtmlVisitor) {
    this.visitor = visitor;
  }

  start(name: string, attributes: Attributes, selfClosing: boolean): void {
    if ((name === 'html' || name === 'body') && this.depthOf(name) >= 0) return;
    if (this.stack.at(-1) === 'head' && !IN_HEAD.has(name)) this.closeFrom(this.stack.length - 1);
    if (BLOCKS.has(name)) this.endInScope(PARAGRAPH, PARAGRAPH_SCOPE);
    const implied = IMPLIED_ENDS.get(name);
    if (implied) this.endInScope(...implied);
    const isCell = name === 'td' || name === 'th';
    if ((isCell || name === 'tr') && this.stack.at(-1) === 'table') this.push('tbody', NO_ATTRIBUTES);
    if (isCell && (this.stack.at(-1) === 'tbody' || this.stack.at(-1) === 'thead')) this.push('tr', NO_ATTRIBUTES);
    this.push(name, name === 'a' && this.depthOf('svg') >= 0 ? withPlainHref(attributes) : attributes);
    const isEmptyForeign = selfClosing && (this.depthOf('svg') >= 0 || this.depthOf('math') >= 0);
    if (VOID.has(name) || isEmptyForeign) this.closeFrom(this.stack.length - 1);
  }

  end(name: string): void {
    if (name === 'body' || name === 'html') return;
    if (name === this.stack.at(-1)) {
      this.closeFrom(this.stack.length - 1);
      return;
    }
    const depth = HEADINGS.has(name) ? this.deepest(HEADINGS) : this.depthOf(name);
    if (depth >= 0 && depth >= this.deepest(TABLE_PARTS.has(name) ? TABLE : CELLS)) this.closeFrom(depth);
  }

  closeFrom(depth: number): void {
    while (this.stack.length > depth) {
      const name = this.stack.pop() as string;
      this.depths.get(name)?.pop();
      if (this.depths.size > MAX_NAMES && this.depthOf(name) < 0) this.depths.delete(name);
      this.visitor.close(name);
    }
  }

  private push(name: string, attributes: Attributes): void {
    this.closeFrom(MAX_DEPTH - 1);
    const depths = this.depths.get(name);
    if (depths) depths.push(this.stack.length);
    else this.depths.set(name, [this.stack.length]);
    this.stack.push(name);
    this.visitor.open(name, attributes);
  }

  private endInScope(ends: ReadonlySet<string>, scope: ReadonlySet<string>): void {
    const depth = this.deepest(ends);
    if (depth >= 0 && depth > this.deepest(scope)) this.closeFrom(depth);
  }

  private depthOf(name: string): number {
    return this.depths.get(name)?.at(-1) ?? -1;
  }

  private deepest(among: ReadonlySet<string>): number {
    let depth = -1;
    for (const name of among) depth = Math.max(depth, this.depthOf(name));
    return depth;
  }
}

/** Hides what is inside a template. One that declares a shadow root is shown by browsers, so only its tags are hidden. */
function liveContent(visitor: HtmlVisitor): HtmlVisitor {
  const isShadowRoot: boolean[] = [];
  let inert = 0;
  const isShown = (): boolean => inert === 0 || visitor.entersTemplates === true;
  return {
    open(name, attributes) {
      const isTemplate = name === 'template';
      if (isTemplate) isShadowRoot.push(SHADOW_ROOT_MODE.test(attributes.get('shadowrootmode') ?? ''));
      if (isTemplate && isShadowRoot.at(-1)) return;
      if (isShown()) visitor.open(name, attributes);
      if (isTemplate) inert++;
    },
    close(name) {
      if (name === 'template') {
        if (isShadowRoot.pop()) return;
        inert--;
      }
      if (isShown()) visitor.close(name);
    },
    text(text) {
      if (isShown()) visitor.text(text);
    },
  };
}

/** Visits a page in time linear in its length. Whole-tree parsers take quadratic time on deep or misnested markup. */
export function walkHtml(html: string, reader: HtmlVisitor): void {
  const visitor = liveContent(reader);
  const open = new OpenElements(visitor);
  tokenize(html, {
    start: (name, attributes, selfClosing) => open.start(name, attributes, selfClosing),
    end: (name) => open.end(name),
    text: (text) => visitor.text(text),
    onTooManyAttributes: () => reader.onLimit?.(TOO_MANY_ATTRIBUTES),
  });
  open.closeFrom(0);
}
