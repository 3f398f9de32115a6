// Blocks become plain HTML, so that text, links, fingerprints and Markdown are made as they are for a page.
import { escapeUTF8 as escapeHtml } from 'entities/escape';
import { BULLET } from './blocks.ts';
import { LEADER } from './headings.ts';
import { hasSpaceBetween, inReadingOrder } from './lines.ts';
import type { Block, Line, Span } from './types.ts';

/** Scripts that put no space between words. */
const UNSPACED = /[\u2e80-\u9fff\uff00-\uffef\u0e00-\u0e7f]/;
const WORD = /\p{L}+(?:-\p{L}+)*/gu;
/** TeX draws an accent by itself, before its letter. */
const LOOSE_ACCENT = /([¨´ˆ˜ˇ]) ?([a-zı])/g;
const COMBINING: Record<string, string> = { '¨': '\u0308', '´': '\u0301', ˆ: '\u0302', '˜': '\u0303', ˇ: '\u030c' };
const MAX_CODE_SPACES = 120;
/** In points. An item that is further to the right is in the next column. */
const MIN_LIST_INDENT = 4;
const MAX_LIST_INDENT = 60;

/** A document's words in lower case. They tell a hyphen that belongs to a word from one that only ends a line. */
export type Vocabulary = ReadonlySet<string>;

type Run = { text: string; tag: '' | 'code' | 'sup'; href: string | null };

export function vocabularyOf(lines: readonly Line[]): Vocabulary {
  const words = new Set<string>();
  let isBroken = false;
  for (const { text } of lines) {
    const found = text.toLowerCase().match(WORD) ?? [];
    const breaks = text.endsWith('-');
    for (const word of found.slice(Number(isBroken), breaks ? -1 : undefined)) words.add(word);
    isBroken = breaks;
  }
  return words;
}

function keepsHyphen(before: string, after: string, words: Vocabulary): boolean {
  const head = /\p{L}+(?=-$)/u.exec(before.slice(-40))?.[0].toLowerCase();
  const tail = /^\p{L}+/u.exec(after)?.[0].toLowerCase();
  if (!head || !tail) return true;
  if (words.has(head + tail)) return false;
  if (!/^\p{Ll}/u.test(after) || words.has(`${head}-${tail}`)) return true;
  return head.length > 3 && tail.length > 3 && words.has(head) && words.has(tail);
}

function tagOf(span: Span, line: Line): Run['tag'] {
  if (span.size < 0.85 * line.size && line.baseline - span.baseline > 0.2 * line.size) return 'sup';
  return span.isMonospace ? 'code' : '';
}

function runsOf(lines: readonly Line[], words: Vocabulary): Run[] {
  const runs: Run[] = [];
  /** Ends the line before this span, and says whether a space takes the place of the break. */
  const endLine = (last: Run, { text, href }: Span): boolean => {
    last.text = last.text.trimEnd();
    const isInLink = (end: string): boolean => href === last.href && href?.includes(end + text.slice(0, 2)) === true;
    if (/\S[-\u00ad]$/.test(last.text.slice(-2))) {
      const isSoft = last.text.endsWith('\u00ad') || (last.tag !== 'code' && !keepsHyphen(last.text, text, words));
      if (isSoft || isInLink(last.text.slice(-4, -1))) last.text = last.text.slice(0, -1);
      return false;
    }
    if (isInLink(last.text.slice(-4)) || (/:\/\/(?:\S*\/)?$/.test(last.text.slice(-200)) && last.tag === 'code'))
      return false;
    return !(UNSPACED.test(last.text.slice(-1)) && UNSPACED.test(text.charAt(0)));
  };
  for (const line of lines) {
    let before: Span | undefined;
    for (const span of inReadingOrder(line.spans)) {
      const last = runs.at(-1);
      const space = last && (before ? hasSpaceBetween(before, span) : endLine(last, span)) ? ' ' : '';
      const run = { text: span.text, tag: tagOf(span, line), href: span.href };
      if (last?.tag === run.tag && last.href === run.href) last.text += space + run.text;
      else if (last && !last.tag && !last.href) runs.splice(-1, 1, { ...last, text: last.text + space }, run);
      else runs.push({ text: space, tag: '', href: null }, run);
      before = span;
    }
  }
  return runs.filter(({ text }) => text !== '');
}

function htmlOfRun({ text, tag, href }: Run): string {
  const tidy = text
    .replace(LEADER, ' … ')
    .replace(LOOSE_ACCENT, (_, accent, letter) => `${letter === 'ı' ? 'i' : letter}${COMBINING[accent]}`.normalize());
  const html = tag ? `<${tag}>${escapeHtml(tag === 'code' ? text : tidy)}</${tag}>` : escapeHtml(tidy);
  return href === null ? html : `<a href="${escapeHtml(href)}">${html}</a>`;
}

/** Spaces and blank lines are not in the file, and are worked out from where the text stands. */
function codeOf(lines: readonly Line[]): string {
  const margin = lines.reduce((least, { left }) => Math.min(least, left), Number.POSITIVE_INFINITY);
  const steps = lines.map(({ baseline }, i) => baseline - (lines[i - 1]?.baseline ?? baseline));
  const usual = steps.slice(1).reduce((least, step) => Math.min(least, step), 1.4 * (lines[0] as Line).size);
  const sample = lines[0]?.spans.find(({ isMonospace }) => isMonospace) as Span;
  const pitch = (sample.right - sample.left) / sample.text.length;
  const written = lines.map(({ spans }, i) => {
    const pieces = spans.map((span, j) => {
      const before = spans[j - 1];
      const spaces = Math.round((span.left - (before?.right ?? margin)) / pitch) || 0;
      const least = before && hasSpaceBetween(before, span) && !span.isMonospace ? 1 : 0;
      return ' '.repeat(Math.min(Math.max(spaces, least), MAX_CODE_SPACES)) + span.text;
    });
    return `${(steps[i] as number) > 1.6 * usual ? '\n' : ''}${pieces.join('')}`;
  });
  return written.join('\n');
}

function htmlOfBlock(block: Block, words: Vocabulary): string {
  const inline = (lines: readonly Line[]): string => runsOf(lines, words).map(htmlOfRun).join('');
  switch (block.kind) {
    case 'heading':
      return `<h${block.level}>${inline(block.lines)}</h${block.level}>`;
    case 'code':
      return `<pre>${escapeHtml(codeOf(block.lines))}</pre>`;
    case 'table': {
      const rows = block.rows.map((row) => `<tr>${row.map((cell) => `<td>${inline(cell)}</td>`).join('')}</tr>`);
      return `<table>${rows.join('')}</table>`;
    }
    case 'item':
      return `<li>${inline(block.lines).replace(BULLET, '')}`;
    case 'paragraph':
      return `<p>${inline(block.lines)}</p>`;
  }
}

/** A link that no text carries, such as one on a picture or in code, is added with none. */
export function htmlOfPage(blocks: readonly Block[], links: readonly string[], words: Vocabulary): string {
  /** Where the bullets of each open list stand. */
  const lists: number[] = [];
  let html = '';
  for (const block of blocks) {
    const left = block.kind === 'item' ? (block.lines[0] as Line).left : null;
    const isLeft = (list: number): boolean =>
      left === null || left < list - MIN_LIST_INDENT || left > list + MAX_LIST_INDENT;
    for (; lists.length > 0 && isLeft(lists.at(-1) as number); lists.pop()) html += '</ul>';
    if (left !== null && left > (lists.at(-1) ?? Number.NEGATIVE_INFINITY) + MIN_LIST_INDENT) {
      lists.push(left);
      html += '<ul>';
    }
    html += htmlOfBlock(block, words);
  }
  html += '</ul>'.repeat(lists.length);
  const anchors = [...new Set(links)].map((href) => `<a href="${escapeHtml(href)}">`);
  const missing = anchors.filter((anchor) => !html.includes(anchor)).map((anchor) => `${anchor}</a>`);
  return html + missing.join('');
}

export function htmlOfHead(
  facts: Record<'title' | 'description' | 'author' | 'language' | 'images', string | null>,
): string {
  const quoted = (name: keyof typeof facts): string => escapeHtml(facts[name]?.slice(0, 10_000) ?? '');
  return `<!doctype html><html lang="${quoted('language')}"><title>${quoted('title')}</title>
    <meta name="author" content="${quoted('author')}">
    <meta name="description" content="${quoted('description')}"><meta property="images" content="${quoted('images')}">`;
}
