import { BLOCK, HTML_IN_MATH, HTML_IN_SVG, LEAVES_FOREIGN, TAG, TRAITS, UNDRAWN } from './elements.ts';

/** Bounds the search for an end tag's element. Only the few elements that matter count towards it. */
const MAX_DEPTH = 64;
const ID_MASK = 0xffff;
const IN_SVG = 1 << 16;
const HOLDS_HTML = 1 << 17;
const HIDDEN = 1 << 18;

/** Follows inline SVG and MathML, where `title`, `style` and `script` are ordinary elements and `/>` closes one. */
export class ForeignContent {
  /** How many of the elements that are followed are open. */
  depth = 0;
  private readonly stack: number[] = [];

  /** Whether tags are read as SVG or MathML here. */
  get active(): boolean {
    return this.depth > 0 && (this.top & HOLDS_HTML) === 0;
  }

  get hidesText(): boolean {
    return (this.top & HIDDEN) !== 0;
  }

  private get top(): number {
    return this.depth > 0 ? (this.stack[this.depth - 1] as number) : 0;
  }

  /** Takes a start tag, and says whether it is a foreign element. */
  open(id: number, selfClosing: boolean): boolean {
    const traits = TRAITS[id] as number;
    const isRoot = id === TAG.svg || id === TAG.math;
    if (traits & LEAVES_FOREIGN) this.leave();
    const active = this.active;
    if (!active && !isRoot) return false;
    if (selfClosing || this.depth === MAX_DEPTH) return true;
    const inSvg = active ? (this.top & IN_SVG) !== 0 : id === TAG.svg;
    const state = (traits & (inSvg ? HTML_IN_SVG : HTML_IN_MATH) ? HOLDS_HTML : 0) | (traits & UNDRAWN ? HIDDEN : 0);
    if (!isRoot && state === 0) return true;
    this.stack[this.depth] = id | state | (inSvg ? IN_SVG : 0) | (this.top & HIDDEN);
    this.depth++;
    return true;
  }

  close(id: number): void {
    for (let level = this.depth - 1; level >= 0; level--) {
      if (((this.stack[level] as number) & ID_MASK) !== id) continue;
      this.depth = level;
      return;
    }
    // HTML elements are not followed, so such an end tag is taken to close an ancestor of an unclosed image.
    if ((TRAITS[id] as number) & (BLOCK | LEAVES_FOREIGN)) this.leave();
  }

  private leave(): void {
    while (this.active) this.depth--;
  }
}
