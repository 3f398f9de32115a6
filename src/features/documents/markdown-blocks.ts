// Finds the blocks of a Markdown text, as far as splitting it needs them.

export interface Block {
  kind: 'heading' | 'code' | 'table' | 'text';
  text: string;
  /** What stands between it and the block before: one line break, or a blank line. */
  gap: string;
  /** Whether it is inside a list item or a quotation, and not the start of one. */
  isNested: boolean;
}

/** The marks of the lists and quotations that a line is in. */
const CONTAINERS = /^(?:[ \t>]|[-+*] |\d{1,9}[.)] ){0,100}/;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(?=\S)/;
const UNDERLINE = /^ {0,3}(?:=+|-{2,})[ \t]*$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[-|: \t]+$/;
const FRONT_MATTER = /^---\n(?=[\w-]+:)[\s\S]{0,10000}?\n---(?=\n|$)/;

export const prefixOf = (line: string): string => CONTAINERS.exec(line)?.[0] ?? '';
const contentOf = (line: string): string => line.slice(prefixOf(line).length);
const isBlank = (line: string): boolean => /^[\s>]*$/.test(line);
const startsItem = (line: string): boolean => /[^\s>]/.test(prefixOf(line));
export const fenceOf = (line: string): string | undefined => FENCE.exec(contentOf(line))?.[0];

/** The index of the line after the block of code that `lines[start]` opens. */
function endOfCode(lines: readonly string[], start: number, fence: string): number {
  const depth = prefixOf(lines[start] as string).length;
  for (let at = start + 1; at < lines.length; at++) {
    const line = (lines[at] as string).trimEnd();
    const mark = line.replace(/^[ \t>]+/, '');
    const isFence = mark.startsWith(fence) && /^(?:`+|~+)$/.test(mark);
    if (isFence && line.length - mark.length < depth + 4 && (depth > 0 || !line.includes('>'))) return at + 1;
  }
  return lines.length;
}

function blockAt(lines: readonly string[], start: number): { kind: Block['kind']; end: number } {
  const first = lines[start] as string;
  const fence = fenceOf(first);
  if (fence) return { kind: 'code', end: endOfCode(lines, start, fence) };
  if (HEADING.test(first)) return { kind: 'heading', end: start + 1 };
  if (prefixOf(first) === '' && UNDERLINE.test(lines[start + 1] ?? '')) return { kind: 'heading', end: start + 2 };
  const startsTable = (at: number): boolean =>
    lines[at]?.includes('|') === true && TABLE_RULE.test(contentOf(lines[at + 1] ?? ''));
  const kind = startsTable(start) ? 'table' : 'text';
  let end = start + 1;
  for (; end < lines.length; end++) {
    const line = lines[end] as string;
    if (isBlank(line) || fenceOf(line) || HEADING.test(line) || startsItem(line)) break;
    if (kind === 'text' && startsTable(end)) break;
  }
  return { kind, end };
}

export function* blocksOf(markdown: string): Generator<Block> {
  const source = markdown.replace(/\r\n?/g, '\n');
  const frontMatter = FRONT_MATTER.exec(source)?.[0] ?? '';
  if (frontMatter) yield { kind: 'text', text: frontMatter, gap: '\n\n', isNested: false };
  const lines = source.slice(frontMatter.length).split('\n');
  let gap = '\n\n';
  for (let at = 0; at < lines.length; ) {
    const line = lines[at] as string;
    if (isBlank(line)) {
      gap = `\n${line.trimEnd().slice(0, 20)}\n`;
      at++;
      continue;
    }
    const { kind, end } = blockAt(lines, at);
    yield {
      kind,
      text: lines.slice(at, end).join('\n').trimEnd(),
      gap,
      isNested: /^[ \t]/.test(line) || gap.includes('>'),
    };
    [at, gap] = [end, '\n'];
  }
}

/** Longer ones are cut in `headings`, which every chunk under them repeats. */
const MAX_HEADING_LENGTH = 1000;
const INLINE = /\\([!-/:-@[-`{-~])|(`+) ?(.+?) ?\2(?!`)|\]\([^()\s]*\)|!?\[(?=[^\]]*\]\()|\*+|~~|<\/?su[bp]>/g;

/** A heading's level, and its text without the marks of Markdown. */
export function headingOf({ text }: Block): { level: number; title: string } {
  const [marks = '', hashes] = HEADING.exec(text) ?? [];
  const title = (text.slice(marks.length, MAX_HEADING_LENGTH).split('\n')[0] as string)
    .replace(/ #+$/, '')
    .replace(INLINE, (_, escaped, _ticks, code) => escaped ?? code ?? '');
  return { level: hashes?.length ?? (text.endsWith('=') ? 1 : 2), title: title.trim() };
}
