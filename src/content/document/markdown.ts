import { resolverFor } from './addresses.ts';
import { mainContent, removeUnseen } from './main-content.ts';
import { fencedCode } from './markdown-code.ts';
import { type InlineContext, inline, joinLines, linked } from './markdown-inline.ts';
import { markdownTable } from './markdown-table.ts';
import { select } from './select.ts';
import { type Element, isElement, type Node, parseTree } from './tree.ts';
import { HEADINGS, names } from './walk-html.ts';

/** Each level of list or quotation copies and indents all its lines. Past these limits, they are plain blocks. */
const MAX_NESTING = 10;
const MAX_INDENT_CHARACTERS = 8_000_000;

const LISTS = names('ul ol menu');
const LIST_START = /^(?:-|1\.) /;
const CONTROL = /[^\P{Cc}\n\t]|\p{Surrogate}/gu;

interface Context extends InlineContext {
  nesting: number;
  /** Of a link around whole blocks, which Markdown can only put inside each of them. */
  href?: string | undefined;
  page: { indentLeft: number };
}

function line(nodes: readonly Node[], context: Context, lineBreak: string): string {
  const text = joinLines(inline(nodes, context), lineBreak);
  return context.href === undefined ? text : linked(text, context.href, context.resolve);
}

function paragraph(nodes: readonly Node[], context: Context): string {
  return line(nodes, context, '  \n')
    .replace(/^(?=>|#{1,6}(?: |$)|[-+](?: |$)|[-=|:][-=|: ]*$)/gm, '\\')
    .replace(/^(\d{1,9})(?=[.)](?: |$))/gm, '$1\\');
}

function indent(text: string, first: string, rest: string, { page }: Context): string {
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) page.indentLeft -= rest.length;
  if (page.indentLeft < 0) return text;
  return first + text.replace(/\n(?=(\n)?)/g, (_, blank) => `\n${blank ? rest.trimEnd() : rest}`);
}

function list(element: Element, context: Context): string {
  // Whatever stands between items, such as a sublist, belongs to the one before.
  const items: Node[][] = [];
  for (const child of element.children) {
    if (items.length === 0 || (isElement(child) && child.name === 'li')) items.push([]);
    items.at(-1)?.push(child);
  }
  let number = Number(/^\d{1,6}$/.exec(element.attributes.get('start') ?? '')?.[0] ?? 1);
  const lines: string[] = [];
  for (const item of items) {
    const parts = blocks(item, context);
    if (parts.length === 0) continue;
    const text = parts.reduce((all, part) => `${all}${LIST_START.test(part) ? '\n' : '\n\n'}${part}`);
    const marker = element.name === 'ol' ? `${number++}. ` : '- ';
    lines.push(indent(text, marker, ' '.repeat(marker.length), context));
  }
  return lines.join('\n');
}

/** The Markdown of an element that has a form of its own, or undefined for a mere container. */
function ownForm(element: Element, context: Context): string | undefined {
  const { name, children } = element;
  if (name === 'pre') return fencedCode(element);
  if (name === 'hr') return '---';
  if (HEADINGS.has(name)) {
    const text = line(children, context, ' ').replace(/ (?=#+$)/, ' \\');
    return text && `${'#'.repeat(Number(name[1]))} ${text}`;
  }
  if (name === 'table') {
    const table = markdownTable(element, context);
    const captions = children.filter((child) => isElement(child) && child.name === 'caption');
    return table && `${paragraph(captions, context)}\n\n${table}`.trimStart();
  }
  if (context.nesting >= MAX_NESTING || !(LISTS.has(name) || name === 'blockquote')) return undefined;
  const nested = { ...context, nesting: context.nesting + 1 };
  if (name !== 'blockquote') return list(element, nested);
  const quoted = blocks(children, nested).join('\n\n');
  return quoted && indent(quoted, '> ', '> ', context);
}

function blocks(nodes: readonly Node[], context: Context, out: string[] = []): string[] {
  let run: Node[] = [];
  const endParagraph = (): void => {
    const text = run.length > 0 ? paragraph(run, context) : '';
    if (text) out.push(text);
    run = [];
  };
  for (const node of nodes) {
    if (!isElement(node) || !node.hasBlock) {
      run.push(node);
      continue;
    }
    endParagraph();
    const text = ownForm(node, context);
    const href = node.name === 'a' ? node.attributes.get('href') : undefined;
    if (text === undefined) blocks(node.children, href ? { ...context, href, open: '[' } : context, out);
    else if (text) out.push(text);
  }
  endParagraph();
  return out;
}

/**
 * The page's main content as GitHub-flavoured Markdown with absolute links.
 * `selector` names the content instead; on a page where it matches nothing, the usual choice is made.
 */
export function toMarkdown(
  html: string,
  url: string,
  options: { selector?: string | undefined; onMatch?(): void } = {},
): string {
  const { root, base } = parseTree(html);
  const selected = options.selector === undefined ? [] : select(root, options.selector);
  if (selected.length > 0) options.onMatch?.();
  selected.forEach(removeUnseen);
  const page = { indentLeft: MAX_INDENT_CHARACTERS };
  const context: Context = { resolve: resolverFor(url, base), open: '', nesting: 0, page };
  const out: string[] = [];
  for (const part of selected.length > 0 ? selected : mainContent(root)) blocks([part], context, out);
  return out.length > 0 ? `${out.join('\n\n').replace(CONTROL, '\ufffd')}\n` : '';
}
