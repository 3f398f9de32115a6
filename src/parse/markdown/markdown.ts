import { resolverFor } from '../dom/addresses.ts';
import { type Byline, BylineReader } from '../dom/byline.ts';
import { namesTemplate, selectorFor } from '../dom/select.ts';
import { type Element, forEachSection, isElement, type Node, removeElements } from '../dom/tree.ts';
import { HEADINGS, names, type OnLimit } from '../dom/walk-html.ts';
import { isMain, mainContent } from '../main-content/main-content.ts';
import { Footnotes, NOTE } from './footnotes.ts';
import { markerOf, type Numbering, nextNumber, numberingOf } from './list-markers.ts';
import { fencedCode } from './markdown-code.ts';
import { formula, type InlineContext, inline, joinLines, linked } from './markdown-inline.ts';
import { markdownTable, outsideCells, type TableState } from './markdown-table.ts';
import { simplify } from './simplify.ts';
import { placeSegments, readStreamed } from './streamed.ts';
import { Visibility } from './visibility.ts';

/** Each level of list or quotation copies and indents all its lines. Past these limits, they are plain blocks. */
const MAX_NESTING = 10;
const MAX_INDENT_CHARACTERS = 8_000_000;

const LISTS = names('ul ol menu');
const LIST_START = /^(?:-|1\.) /;
const BLOCK_START = /^(?:[-#>|]|```|\d+[.)] )/;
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
  numberings: Map<object, Numbering>;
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
  const numbering = (whole && context.page.numberings.get(whole)) ?? numberingOf(element);
  if (whole) context.page.numberings.set(whole, numbering);
  let written = '';
  let followsNote = false;
  for (const item of items) {
    const [first = ''] = item;
    const isItem = isElement(first) && first.name === 'li';
    const number = isItem && element.name === 'ol' ? nextNumber(numbering, first) : undefined;
    const parts = blocks(item, context);
    if (parts.length === 0) continue;
    const text = parts.reduce((all, part) => `${all}${LIST_START.test(part) ? '\n' : '\n\n'}${part}`);
    const isNote = isItem && first.children.some((child) => isElement(child) && child.name === NOTE);
    if (written) written += isNote || followsNote ? '\n\n' : '\n';
    followsNote = isNote;
    if (isNote) written += text;
    else {
      const { marker, label } =
        number === undefined ? { marker: '- ', label: '' } : markerOf(element, numbering, number);
      const labelled = label && BLOCK_START.test(text) ? `${label.trim()}\n\n${text}` : label + text;
      written += indent(labelled, marker, ' '.repeat(marker.length), context);
    }
  }
  return written;
}

/** The definition of a footnote, or an empty string if it has been written. */
function note(label: string, context: Context): string {
  const body = context.footnotes.take(label);
  if (!body) return '';
  const inside = { ...context, nesting: context.nesting + 1, href: undefined, open: '' };
  return indent(blocks(body.children, inside).join('\n\n'), `[^${label}]: `, '    ', context).trimEnd();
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
  if (name === 'math') return formula(element);
  if (name === NOTE) return note(element.attributes.get('label') as string, context);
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
    const text = run.some((node) => isElement(node) || node.trim()) ? paragraph(run, context) : '';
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
  /** Called if `selector` matches. */
  onMatch?(): void;
  /** A selector for the elements to leave out. */
  omit?: string | undefined;
  /** Called if `omit` matches. */
  onOmit?(): void;
  /** With `false`, a link is only its text, and an image only its `alt` text. */
  linkTargets?: boolean | undefined;
  /** Is given what `bylineOf` would give, without a second parse. */
  onByline?(byline: Byline): void;
  onLimit?: OnLimit;
}

/** The page's main content as GitHub-flavoured Markdown with absolute links. */
export function toMarkdown(source: string, url: string, options: MarkdownOptions = {}): string {
  const { selector, omit, onLimit } = options;
  const select = selector === undefined ? undefined : selectorFor(selector, onLimit);
  const selectOmitted = omit === undefined ? undefined : selectorFor(omit, onLimit);
  const byline = options.onByline && new BylineReader();
  const { html, places } = readStreamed(source);
  let visibility: Visibility;
  const footnotes = new Footnotes((body) => simplify(body, visibility));
  let best: { choice: number; context: Context } | undefined;
  forEachSection(html, { onLimit, entersTemplates: namesTemplate(selector ?? '') }, (section) => {
    const { root, base } = section;
    byline?.read(section);
    placeSegments(section, places);
    // Both selectors see the page before anything is taken out of it.
    const matches = select?.(root) ?? [];
    const omitted = removeElements(section, selectOmitted?.(root) ?? []);
    if (omitted.size > 0) options.onOmit?.();
    const selected = matches.filter((match) => !omitted.has(match));
    footnotes.pair(section.elements);
    visibility = new Visibility(section);
    for (const part of matches.length > 0 ? selected : [root]) simplify(part, visibility);
    const parts = matches.length > 0 ? selected : mainContent(section);
    const choice = matches.length > 0 ? CHOICE.selector : parts.some(isMain) ? CHOICE.main : CHOICE.rest;
    if (!best || choice > best.choice) {
      const page: Page = { out: [], indentLeft: MAX_INDENT_CHARACTERS, tables: new Map(), numberings: new Map() };
      const resolve = options.linkTargets === false ? () => null : resolverFor(url, base, onLimit);
      best = { choice, context: { resolve, open: '', nesting: 0, page, footnotes } };
    }
    if (choice === best.choice) for (const part of parts) blocks([part], best.context, best.context.page.out);
  });
  if (best?.choice === CHOICE.selector) options.onMatch?.();
  if (byline) options.onByline?.(byline.finish());
  const out = best?.context.page.out ?? [];
  // A note that lies outside the content goes at the end, so that no mark is left without one.
  for (const label of footnotes.due) {
    const text = best && note(label, best.context);
    if (text) out.push(text);
  }
  return out.length > 0 ? `${out.join('\n\n').replace(CONTROL, '\ufffd')}\n` : '';
}
