import { imageSources, isWeb, type Resolve } from '../dom/addresses.ts';
import { type Element, isElement, type Node, oneLine, textOf } from '../dom/tree.ts';
import { BLOCKS, names } from '../dom/walk-html.ts';

export interface InlineContext {
  resolve: Resolve;
  /** The marks already open, with `[` for a link. None is opened twice. */
  open: string;
}

const CODE = names('code kbd samp tt pre');
const MARKS = new Map(Object.entries({ strong: '**', b: '**', em: '*', i: '*', del: '~~', s: '~~', strike: '~~' }));
/** Only what could be read as markup, so that `snake_case` and `a < b` stay as they are. */
const MARKUP = /[\\`*[\]]|~(?=~)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|<(?! )|&(?=#?\w{1,32};)/gu;
const SPACING = /\s{2,}|[^\S ]/g;
const PERMALINK_TEXT = /^[\s¶#§\u200b]*$/;

const CHUNK_LENGTH = 65_536;

/** One `replace` holds all its matches at once, so a huge text is taken in chunks. */
function escapeText(text: string): string {
  let escaped = '';
  for (let at = 0; at < text.length; at += CHUNK_LENGTH) {
    escaped += text
      .slice(at, at + CHUNK_LENGTH)
      .replace(SPACING, ' ')
      .replace(MARKUP, '\\$&');
  }
  return escaped;
}

export function longestBacktickRun(text: string): number {
  let longest = 0;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return longest;
}

/** Marks go inside any white space, or they are not read as marks. */
function wrap(text: string, before: string, after: string): string {
  const core = text.trim();
  if (!core) return text;
  const start = text.length - text.trimStart().length;
  return text.slice(0, start) + before + core + after + text.slice(start + core.length);
}

function codeSpan(element: Element): string {
  const code = textOf(element).replace(SPACING, ' ');
  const fence = '`'.repeat(longestBacktickRun(code) + 1);
  return fence.length > 1 ? wrap(code, `${fence} `, ` ${fence}`) : wrap(code, fence, fence);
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

function image({ attributes }: Element, resolve: Resolve): string {
  if (attributes.get('width') === '1' && attributes.get('height') === '1') return '';
  const alt = escapeText(oneLine(attributes.get('alt') ?? ''));
  for (const source of imageSources(attributes)) {
    const url = destination(source, resolve);
    if (url) return `![${alt}](${url})`;
  }
  return alt;
}

/** Makes one element of `<b>a</b><b>b</b>`, whose marks would otherwise run together and show. */
function joinSameMarks(nodes: readonly Node[]): Node[] {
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

function append(node: Node, context: InlineContext, parts: string[]): void {
  const push = (text: string): void => {
    const last = parts.at(-1);
    // Neighbours must not fuse into an image, or into one longer run of backticks.
    if (text.startsWith('[') && last?.endsWith('!')) parts[parts.length - 1] = `${last.slice(0, -1)}\\!`;
    if (text.startsWith('`') && last?.endsWith('`')) parts.push(' ');
    if (text) parts.push(text);
  };
  if (!isElement(node)) {
    push(escapeText(node));
    return;
  }
  const { name, attributes, children } = node;
  const mark = MARKS.get(name);
  const inside = (opened: string): string => inline(children, { ...context, open: `${context.open} ${opened} ` });
  if (name === 'br') push('\n');
  else if (name === 'img') push(image(node, context.resolve));
  else if (name === 'math' && attributes.has('alttext')) push(escapeText(oneLine(attributes.get('alttext') ?? '')));
  else if (CODE.has(name)) push(codeSpan(node));
  else if (name === 'a' && !context.open.includes('['))
    push(linked(inside('['), attributes.get('href'), context.resolve));
  else if (mark && !context.open.includes(` ${mark} `)) push(wrap(inside(mark), mark, mark));
  else if (name === 'sup' && !context.open.includes('^')) push(wrap(inside('^'), '<sup>', '</sup>'));
  else if (name !== 'annotation') {
    if (BLOCKS.has(name)) push('\n');
    for (const child of joinSameMarks(children)) append(child, context, parts);
    if (BLOCKS.has(name)) push('\n');
  }
}

/** Inline Markdown, in which a newline stands for a line break. */
export function inline(nodes: readonly Node[], context: InlineContext): string {
  const parts: string[] = [];
  for (const node of joinSameMarks(nodes)) append(node, context, parts);
  return parts.join('');
}

/** Trims inline Markdown, and puts `lineBreak` between its lines. */
export function joinLines(text: string, lineBreak: string): string {
  return text.trim().replace(/\s{2,}|\n/g, (space) => (space.includes('\n') ? lineBreak : ' '));
}
