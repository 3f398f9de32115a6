// From lines in reading order to headings, paragraphs, list items, code and tables. Distances are in font sizes.
import { LEADER } from './headings.ts';
import { tableAt } from './tables.ts';
import type { Block, BodyStyle, Line } from './types.ts';

export const BULLET = /^(?:[•◦▪▫■□●○‣⁃∙]\s?|[-–*·] )(?=\S)/;
const NUMBERED_ITEM = /^(?:\d{1,3}[.)]|\(\w{1,3}\)|[a-z]\)|\[\w{1,8}\]) /;
const ENDS_SENTENCE = /[.!?:。！？：]["'’”)\]]?\d{0,2}$/;
const MATH = /[\p{Sm}\p{Script=Greek}{}]|^.{1,4}$/u;
/** They hang from above the line that they belong to, and so seem to be a line of their own. */
const LARGE_BRACKETS = /^[()[\] ]{1,5}$/;
const MAX_CODE_GAP = 3.2;
/** How many footnotes and captions may stand between the parts of a paragraph. */
const MAX_BLOCKS_BETWEEN = 8;

type TextBlock = Extract<Block, { lines: Line[] }>;

const stepBetween = (above: Line, below: Line): number => (below.baseline - above.baseline) / below.size;
const hasSameSize = (a: Line, b: Line): boolean => Math.abs(a.size - b.size) <= 0.12 * Math.max(a.size, b.size);
const isCode = ({ monospace, text }: Line): boolean => monospace > 0.95 && !/^https?:\S+$/.test(text);

/** Whether the line was ended on purpose: the first word of the next would have fitted on it. */
function endsEarly(lines: readonly Line[], next: Line): boolean {
  const last = lines.at(-1) as Line;
  const word = /^[!-\u2e7f]*/.exec(next.text)?.[0].length ?? 0;
  const needed = ((next.right - next.left) * (word + 1)) / next.text.length + 2 * last.size;
  const others = [...lines.slice(-3), next];
  if (last.spans.some(({ isRightToLeft }) => isRightToLeft))
    return others.some(({ left }) => left < last.left - needed);
  return others.some(({ right }) => right > last.right + needed);
}

function continuesText({ kind, lines }: TextBlock, line: Line, body: BodyStyle): boolean {
  const last = lines.at(-1) as Line;
  const step = stepBetween(last, line);
  // The parts of a formula stand at all heights.
  const isFormula =
    [last, line].some(({ text }) => LARGE_BRACKETS.test(text)) ||
    ([last, line].every(({ text }) => !/\p{L}{4}|\p{Lo}/u.test(text)) && MATH.test(last.text + line.text));
  if (isFormula && Math.abs(step) < 3) return true;
  const isBelow = step > -0.5 && step < 1.17 * body.leading && line.left < last.right && line.turns === last.turns;
  if (!isBelow || LEADER.test(last.text) || LEADER.test(line.text)) return false;
  if (!hasSameSize(last, line) && last.monospace < 0.5 && line.monospace < 0.5 && step > 0.9) return false;
  const isEnded = ENDS_SENTENCE.test(last.text);
  const indent = (line.left - last.left) / line.size;
  const hangs = lines.length === 1 && (kind === 'item' || NUMBERED_ITEM.test(last.text));
  if (BULLET.test(line.text) && (!/^[-–]/.test(line.text) || isEnded || kind === 'item')) return false;
  if (NUMBERED_ITEM.test(line.text) && (isEnded || indent < -0.5 || hangs)) return false;
  if (isCode(line) && (isEnded || (indent > 0.5 && !hangs))) return false;
  // A footnote starts with its raised mark.
  if ((line.spans[0]?.size ?? 0) < 0.85 * line.size && isEnded) return false;
  if (isEnded && (indent > 0.6 ? !hangs : indent < -0.6 && lines.length > 1)) return false;
  return !endsEarly(lines, line) || (!isEnded && Math.abs(indent) < 0.6 && /^\p{Ll}/u.test(line.text) && !isCode(line));
}

function continues(block: TextBlock, line: Line, body: BodyStyle): boolean {
  const last = block.lines.at(-1) as Line;
  if (line.heading || last.heading) return line.heading === last.heading;
  if (block.kind !== 'code') return continuesText(block, line, body);
  const step = stepBetween(last, line);
  // Comments and placeholders within code may be in another font.
  const isMixed = step < 1.17 * body.leading && (line.spans[0]?.isMonospace === true || line.monospace > 0.6);
  return step > 0 && step < MAX_CODE_GAP && (isCode(line) || (isMixed && line.left >= last.left - 4 * line.size));
}

function blocksOfPage(lines: readonly Line[], body: BodyStyle): Block[] {
  const blocks: Block[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as Line;
    const last = blocks.at(-1);
    const isItem = BULLET.test(line.text);
    const table = isItem || isCode(line) || NUMBERED_ITEM.test(line.text) ? null : tableAt(lines, at, body);
    const goesOn = last && last.kind !== 'table' && continues(last, line, body);
    if (table && !(goesOn && (last.kind === 'code' || table.rows.length < 3))) {
      blocks.push({ kind: 'table', rows: table.rows });
      at = table.end - 1;
    } else if (goesOn) last.lines.push(line);
    else if (line.heading) blocks.push({ kind: 'heading', lines: [line], level: line.heading.level });
    else blocks.push({ kind: isCode(line) ? 'code' : isItem ? 'item' : 'paragraph', lines: [line] });
  }
  return blocks;
}

/** The paragraph that breaks off in mid-sentence before `line`, looking past footnotes and captions. */
function unfinishedBefore(earlier: readonly Block[], line: Line): TextBlock | undefined {
  for (const block of earlier.slice(-MAX_BLOCKS_BETWEEN).reverse()) {
    if (block.kind === 'table') continue;
    const last = block.lines.at(-1) as Line;
    if (last.size < 0.93 * line.size && !last.heading && block.kind !== 'code') continue;
    if (block.kind === 'heading' || block.kind === 'code' || !hasSameSize(last, line)) return undefined;
    const isFull = last.right - last.left > 15 * last.size && !endsEarly(block.lines, { ...line, right: last.right });
    const runsOn = /[\p{L},]-?$/u.test(last.text) && block.lines.length > 1;
    const isOpen = /^\p{Ll}/u.test(line.text) ? !ENDS_SENTENCE.test(last.text) : runsOn;
    return isFull && isOpen && !LEADER.test(last.text) ? block : undefined;
  }
  return undefined;
}

/** Each page's blocks. A paragraph that runs on into the next column or page stays whole, where it starts. */
export function blocksOf(pages: readonly Line[][], body: BodyStyle): Block[][] {
  const result: Block[][] = [];
  for (const lines of pages) {
    const blocks: Block[] = [];
    let before: Line | undefined;
    for (const block of blocksOfPage(lines, body)) {
      const first = block.kind === 'paragraph' ? block.lines[0] : undefined;
      const startsColumn = first && (!before || (stepBetween(before, first) < -3 && first.left > before.right));
      const mayJoin = startsColumn && !NUMBERED_ITEM.test(first.text);
      const earlier = mayJoin ? unfinishedBefore(before ? blocks : (result.at(-1) ?? []), first) : undefined;
      if (earlier && block.kind === 'paragraph') earlier.lines = earlier.lines.concat(block.lines);
      else blocks.push(block);
      before = block.kind === 'table' ? block.rows.at(-1)?.flat()[0] : block.lines.at(-1);
    }
    result.push(blocks);
  }
  return result;
}
