import { resolverFor } from '../dom/addresses.ts';
import { namesTemplate, selectorFor } from '../dom/select.ts';
import { type Element, forEachSection, isElement, type Node } from '../dom/tree.ts';
import { HEADINGS, names, type OnLimit } from '../dom/walk-html.ts';
import { isMain, mainContent, removeUnseen } from './main-content.ts';
import { fencedCode } from './markdown-code.ts';
import { type InlineContext, inline, joinLines, linked } from './markdown-inline.ts';
import { markdownTable, outsideCells, type TableState } from './markdown-table.ts';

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
  page: Page;
}

interface Page {
  /** The blocks so far. */
  out: string[];
  indentLeft: number;
  /** For the tables and lists that go on in the next section, by their `whole`. */
  tables: Map<object, { state: TableState; block: number }>;
  nextNumbers: Map<object, number>;
}

/** How a section's content was chosen. The page's content is that of its sections with the surest choice. */
const CHOICE = { rest: 0, main: 1, selector: 2 };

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
  const { whole } = element;
  const start = Number(/^\d{1,6}$/.exec(element.attributes.get('start') ?? '')?.[0] ?? 1);
  let number = (whole && context.page.nextNumbers.get(whole)) ?? start;
  const lines: string[] = [];
  for (const item of items) {
    const parts = blocks(item, context);
    if (parts.length === 0) continue;
    const text = parts.reduce((all, part) => `${all}${LIST_START.test(part) ? '\n' : '\n\n'}${part}`);
    const marker = element.name === 'ol' ? `${number++}. ` : '- ';
    lines.push(indent(text, marker, ' '.repeat(marker.length), context));
  }
  if (whole) context.page.nextNumbers.set(whole, number);
  return lines.join('\n');
}

function table(element: Element, context: Context): string | undefined {
  const { out, tables } = context.page;
  // Inside a list or a quotation, each piece is a table of its own.
  const whole = context.nesting === 0 ? element.whole : undefined;
  const earlier = whole && tables.get(whole);
  // Rows can be added only while the table is the last block.
  const state = earlier?.block === out.length - 1 ? earlier.state : { width: 0, rows: 0, takenUntilRow: [] };
  const widthBefore = state.width;
  const rows = markdownTable(element, context, state);
  if (rows === undefined) return undefined;
  const goesOn = state.width === widthBefore;
  if (whole) tables.set(whole, { state, block: out.length - Number(goesOn) });
  const caption = paragraph(outsideCells(element), context);
  if (!goesOn) return `${caption}\n\n${rows}`.trimStart();
  out.push(`${out.pop()}\n${rows}`);
  return caption;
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
  if (name === 'table') return table(element, context);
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

export interface MarkdownOptions {
  /** Names the main content. On a page where it matches nothing, the usual choice is made. */
  selector?: string | undefined;
  onMatch?(): void;
  onLimit?: OnLimit;
}

/** The page's main content as GitHub-flavoured Markdown with absolute links. */
export function toMarkdown(html: string, url: string, options: MarkdownOptions = {}): string {
  const { selector, onLimit } = options;
  const select = selector === undefined ? undefined : selectorFor(selector, onLimit);
  let best: { choice: number; context: Context } | undefined;
  forEachSection(html, { onLimit, entersTemplates: namesTemplate(selector ?? '') }, ({ root, base }) => {
    const selected = select?.(root) ?? [];
    selected.forEach(removeUnseen);
    const parts = selected.length > 0 ? selected : mainContent(root);
    const choice = selected.length > 0 ? CHOICE.selector : parts.some(isMain) ? CHOICE.main : CHOICE.rest;
    if (!best || choice > best.choice) {
      const page: Page = { out: [], indentLeft: MAX_INDENT_CHARACTERS, tables: new Map(), nextNumbers: new Map() };
      best = { choice, context: { resolve: resolverFor(url, base, onLimit), open: '', nesting: 0, page } };
    }
    if (choice === best.choice) for (const part of parts) blocks([part], best.context, best.context.page.out);
  });
  if (best?.choice === CHOICE.selector) options.onMatch?.();
  const out = best?.context.page.out ?? [];
  return out.length > 0 ? `${out.join('\n\n').replace(CONTROL, '\ufffd')}\n` : '';
}
