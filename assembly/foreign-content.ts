// Follows inline SVG and MathML, where `title`, `style` and `script` are ordinary elements and `/>` closes one.

import { BLOCK, HTML_IN_MATH, HTML_IN_SVG, LEAVES_FOREIGN, UNDRAWN } from '../src/parse/html/layout';
import { setWord, wordAt } from './memory';
import { traitsOf } from './names';
import * as TAG from './tags';

/** Bounds the search for an end tag's element. Only the few elements that matter count towards it. */
const MAX_DEPTH = 64;
const ID_MASK = 0xffff;
const IN_SVG = 1 << 16;
const HOLDS_HTML = 1 << 17;
const HIDDEN = 1 << 18;
const STACK = memory.data(MAX_DEPTH * 4);

/** How many of the elements that are followed are open. */
export let depth = 0;

export function reset(): void {
  depth = 0;
}

/** Whether tags are read as SVG or MathML here. */
export function isActive(): bool {
  return depth > 0 && (top() & HOLDS_HTML) === 0;
}

export function hidesText(): bool {
  return (top() & HIDDEN) !== 0;
}

/** Takes a start tag, and says whether it is a foreign element. */
export function open(id: i32, selfClosing: bool): bool {
  const traits = traitsOf(id);
  const isRoot = id === TAG.svg || id === TAG.math;
  if (traits & LEAVES_FOREIGN) leave();
  const active = isActive();
  if (!active && !isRoot) return false;
  if (selfClosing || depth === MAX_DEPTH) return true;
  const inSvg = active ? (top() & IN_SVG) !== 0 : id === TAG.svg;
  const state = (traits & (inSvg ? HTML_IN_SVG : HTML_IN_MATH) ? HOLDS_HTML : 0) | (traits & UNDRAWN ? HIDDEN : 0);
  if (!isRoot && state === 0) return true;
  setWord(STACK, depth, id | state | (inSvg ? IN_SVG : 0) | (top() & HIDDEN));
  depth++;
  return true;
}

export function close(id: i32): void {
  for (let level = depth - 1; level >= 0; level--) {
    if ((wordAt(STACK, level) & ID_MASK) !== id) continue;
    depth = level;
    return;
  }
  // HTML elements are not followed, so such an end tag is taken to close an ancestor of an unclosed image.
  if (traitsOf(id) & (BLOCK | LEAVES_FOREIGN)) leave();
}

function top(): i32 {
  return depth > 0 ? wordAt(STACK, depth - 1) : 0;
}

function leave(): void {
  while (isActive()) depth--;
}
