import { imageSources, isWeb, type Resolve } from '../dom/addresses.ts';
import { type Element, isElement, type Node, oneLine, textOf } from '../dom/tree.ts';
import { BLOCKS, names } from '../dom/walk-html.ts';
import { type Emphasis, emphasised, wrap } from './emphasis.ts';
import { type Footnotes, NOTE, NOTE_MARK } from './footnotes.ts';
import { formulaMarkdown, formulasIn } from './formulas.ts';

export interface InlineContext {
  resolve: Resolve;
  /** The marks already open, with `[` for a link. None is opened twice. */
  open: string;
  footnotes: Footnotes;
  /** The Markdown of a table inside a cell. */
  innerTable?: (table: Element) => string;
}

const CODE = names('code kbd samp tt');
const MARKS = new Map(Object.entries({ strong: '**', b: '**', em: '*', i: '*', del: '~~', s: '~~', strike: '~~' }));
/** Only what could be read as markup, so that `snake_case` and `a < b` stay as they are. */
const MARKUP = /[\\`*[\]]|~(?=~)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|<(?! )|&(?=#?\w{1,32};)/gu;
const SPACING = /\s{2,}|[^\S ]/g;
const PERMALINK_TEXT = /^[\s¶#§\u200b]*$/;

/** Most text has nothing to escape, and this finds that out fastest. */
const MAY_BE_MARKUP = /[\\`*[\]~_<&]/;
const MAY_BE_TEX = /[$\\]/;
const NOTE_MARKS = /\[\^[^\]]+\]/g;
/** Stands for a space that indents code, until white space has been collapsed. */
const INDENT = '\0';

const CHUNK_LENGTH = 65_536;

const escaped = (text: string): string => (MAY_BE_MARKUP.test(text) ? text.replace(MARKUP, '\\$&') : text);

/** TeX is passed on as it is written, since an escape would change its meaning. */
function escapedAroundFormulas(text: string): string {
  let done = '';
  let at = 0;
  for (const formula of formulasIn(text)) {
    done += escaped(text.slice(at, formula.start)) + formulaMarkdown(formula);
    at = formula.end;
  }
  return done + escaped(text.slice(at));
}

/** One `replace` holds all its matches at once, so a huge text is taken in chunks. */
function escapeText(text: string): string {
  let done = '';
  for (let at = 0; at < text.length; at += CHUNK_LENGTH) {
    const chunk = text.slice(at, at + CHUNK_LENGTH);
    done += (MAY_BE_TEX.test(chunk) ? escapedAroundFormulas(chunk) : escaped(chunk)).replace(SPACING, ' ');
  }
  return done;
}

export function longestBacktickRun(text: string): number {
  let longest = 0;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return longest;
}

function codeSpan(code: string): string {
  const fence = code.includes('`') ? '`'.repeat(longestBacktickRun(code) + 1) : '`';
  return fence.length > 1 ? wrap(code, `${fence} `, ` ${fence}`) : wrap(code, fence, fence);
}

/** A listing where no fence can stand, as in a cell: a span for each line. */
function codeLines(pre: Element): string {
  const lines = textOf(pre).split(/\r\n?|\n/);
  return lines.map((line) => codeSpan(line.trimEnd().replace(/\s/g, INDENT))).join('\n');
}

function destination(reference: string | undefined, resolve: Resolve): string | undefined {
  const url = reference === undefined ? null : resolve(reference);
  if (!url || !(isWeb(url) || ['mailto:', 'tel:', 'ftp:'].includes(url.protocol))) return undefined;
  return url.href.replace(/[ ()<>\\`|]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `text` as a link, or as it is where the link leads nowhere that a reader could follow. */
export function linked(text: string, href: string | undefined, resolve: Resolve): string {
  if (href?.startsWith('#') && PERMALINK_TEXT.test(text)) return '';
  const url = destination(href, resolve);
  return url ? wrap(text, '[', `](${url})`) : text;
}

function image({ attributes, parent }: Element, resolve: Resolve): string {
  const isPixel = attributes.get('width') === '1' && attributes.get('height') === '1';
  if (isPixel && [...imageSources(attributes)].length < 2 && !attributes.has('data-src')) return '';
  const alt = escaped(oneLine(attributes.get('alt') ?? ''));
  const others = parent?.name === 'picture' ? parent.children.slice(0, 16).filter(isElement) : [];
  for (const each of [attributes, ...others.map((other) => other.attributes)]) {
    for (const source of imageSources(each)) {
      const url = destination(source, resolve);
      if (url) return `![${alt}](${url})`;
    }
  }
  return alt;
}

export const formula = (math: Element): string =>
  formulaMarkdown({ tex: textOf(math), isDisplayed: math.attributes.has('display') });

/** Makes one element of `<b>a</b><b>b</b>`, whose marks would otherwise run together and show. */
function joinSameMarks(nodes: readonly Node[]): readonly Node[] {
  if (nodes.length < 2) return nodes;
  const joined: Node[] = [];
  for (const node of nodes) {
    const last = joined.at(-1);
    if (!isElement(node) || !MARKS.has(node.name)) joined.push(node);
    else if (last && isElement(last) && MARKS.get(last.name) === MARKS.get(node.name)) {
      for (const child of node.children) last.children.push(child);
    } else joined.push({ ...node, children: [...node.children] });
  }
  return joined;
}

/** How emphasis is written depends on what follows it, so it waits for the end. */
type Part = string | Emphasis;

function push(parts: Part[], text: string): void {
  if (!text) return;
  const last = parts.at(-1);
  if (typeof last === 'string') {
    // Neighbours must not fuse into an image, a link, a definition, or one longer run of backticks.
    if (text[0] === '[' && last.endsWith('!')) parts[parts.length - 1] = `${last.slice(0, -1)}\\!`;
    else if ((text[0] === '(' || text[0] === ':') && last.startsWith('[^') && last.endsWith(']')) parts.push('\\');
    else if (text[0] === '`' && last.endsWith('`')) parts.push(' ');
  }
  parts.push(text);
}

function appendImage(element: Element, context: InlineContext, parts: Part[]): void {
  const text = image(element, context.resolve);
  // A lazy image is often followed by its copy for browsers without scripts.
  const isCopy = element.parent?.name === 'noscript' && parts.slice(-3).includes(text);
  if (isCopy) return;
  // Without an address, the lazy one has left only its `alt` text.
  if (element.parent?.name === 'noscript' && text.startsWith(`![${parts.at(-1)}](`)) parts.pop();
  push(parts, text);
}

/** A footnote's mark is raised by the renderer, and needs no brackets of the page's. */
function raised(text: string): string {
  const marks = text.includes('[^') && /^[\s,\\[\]()]*$/.test(text.replace(NOTE_MARKS, '')) && text.match(NOTE_MARKS);
  return marks ? marks.join('') : wrap(text, '<sup>', '</sup>');
}

function append(node: Node, context: InlineContext, parts: Part[]): void {
  if (!isElement(node)) {
    push(parts, escapeText(node));
    return;
  }
  const { name, attributes, children } = node;
  const { open } = context;
  const mark = MARKS.get(name);
  const inside = (opened: string): string => inline(children, { ...context, open: `${open} ${opened} ` });
  if (name === 'br') push(parts, '\n');
  else if (name === 'img' || name === 'amp-img') appendImage(node, context, parts);
  else if (name === 'math') push(parts, formula(node));
  else if (name === 'pre') push(parts, `\n${codeLines(node)}\n`);
  else if (name === 'table' && context.innerTable) push(parts, `\n${context.innerTable(node)}\n`);
  else if (name === NOTE_MARK) push(parts, context.footnotes.mark(attributes.get('label') as string));
  else if (CODE.has(name)) push(parts, codeSpan(textOf(node).replace(SPACING, ' ')));
  else if (name === 'a' && !open.includes('['))
    push(parts, linked(inside('['), attributes.get('href'), context.resolve));
  else if (mark && !open.includes(` ${mark} `)) {
    const text = inside(mark);
    if (text.trim()) parts.push({ mark, text });
    else push(parts, text);
  } else if (name === 'sup' && !open.includes('^')) push(parts, raised(inside('^')));
  else if (name === 'sub' && !open.includes('_')) push(parts, wrap(inside('_'), '<sub>', '</sub>'));
  else if (name !== NOTE) {
    if (BLOCKS.has(name)) push(parts, '\n');
    for (const child of joinSameMarks(children)) append(child, context, parts);
    if (BLOCKS.has(name)) push(parts, '\n');
  }
}

/** Inline Markdown, in which a newline stands for a line break. */
export function inline(nodes: readonly Node[], context: InlineContext): string {
  const parts: Part[] = [];
  for (const node of joinSameMarks(nodes)) append(node, context, parts);
  for (let at = 0; at < parts.length; at++) {
    const [part, next] = [parts[at] as Part, parts[at + 1]];
    if (typeof part === 'string') continue;
    parts[at] = emphasised(part, at > 0 ? (parts[at - 1] as string) : '', typeof next === 'string' ? next : '');
  }
  return parts.join('');
}

/** Trims inline Markdown, and puts `lineBreak` between its lines. */
export function joinLines(text: string, lineBreak: string): string {
  return text
    .trim()
    .replace(/\s{2,}|\n/g, (space) => (space.includes('\n') ? lineBreak : ' '))
    .replaceAll(INDENT, ' ');
}
