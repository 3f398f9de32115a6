import { type Element, isElement, type Node, outermost } from '../dom/tree.ts';
import { HEADINGS } from '../dom/walk-html.ts';
import { addWords, hashOf, isCjk } from './words.ts';

const MAX_NAME_WORDS = 16;
const MAX_TEXT_WORDS = 16;
const NAMING_ATTRIBUTES = ['role', 'id', 'itemprop', 'class', 'aria-label', 'data-testid'];
/** A block with this many characters outside links is likely a sentence or more. */
export const PROSE_LENGTH = 80;

/** What is kept or dropped as one: a run of text between block elements, a `<pre>`, or a table of data. */
export class Block {
  readonly box: Box;
  /** Its nodes are the children of the box's element, from here to before `to`. */
  readonly from: number;
  to = 0;
  /** Characters other than spaces. */
  length = 0;
  linked = 0;
  /** Of `linked`, those in links to a place in the same page. */
  anchored = 0;
  emphasized = 0;
  coded = 0;
  digits = 0;
  capitals = 0;
  commas = 0;
  stops = 0;
  prices = 0;
  links = 0;
  images = 0;
  inputs = 0;
  elements = 0;
  lastCharacter = 0;
  /** Equal for blocks with equal text. */
  hash = 0;
  /** Its first words. */
  readonly words: number[] = [];
  /** The words in the tags and names of its inline elements. */
  readonly names: number[] = [];

  constructor(box: Box, from: number) {
    this.box = box;
    this.from = from;
  }
}

/** A block element that has text, with the totals of the blocks inside it. */
export class Box {
  readonly element: Element;
  readonly parent: Box | undefined;
  readonly boxes: Box[] = [];
  /** Its place in `Outline.boxes`. */
  index = 0;
  /** It holds the page's blocks from here to before `end`. */
  readonly first: number;
  end = 0;
  length = 0;
  linked = 0;
  coded = 0;
  /** The length outside links of the blocks that reach `PROSE_LENGTH`. */
  prose = 0;
  links = 0;
  images = 0;
  inputs = 0;
  headings = 0;
  /** The words in its tag, class, id and role. */
  readonly names: number[] = [];

  constructor(element: Element, parent: Box | undefined, first: number) {
    this.element = element;
    this.parent = parent;
    this.first = first;
  }
}

/** A page as blocks of text in nested boxes. Both are in document order, and the first box is the page. */
export interface Outline {
  blocks: Block[];
  boxes: Box[];
}

const IN_LINK = 1;
const IN_ANCHOR = 2;
const IN_EMPHASIS = 4;
const IN_CODE = 8;
const TAG_MARK = hashOf('<');

function addNames({ name, attributes }: Element, names: number[]): void {
  if (names.length >= MAX_NAME_WORDS) return;
  names.push(hashOf(name, TAG_MARK));
  if (attributes.size === 0) return;
  for (const attribute of NAMING_ATTRIBUTES) {
    const value = attributes.get(attribute);
    if (value) addWords(value, names, MAX_NAME_WORDS);
  }
}

function readText(text: string, block: Block, within: number): void {
  let length = 0;
  let { hash, lastCharacter } = block;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code <= 32 || code === 160) continue;
    length++;
    hash = (Math.imul(hash, 31) + code) & 0x3fffffff;
    lastCharacter = code;
    if (code >= 97 && code <= 122) continue;
    if (code >= 65 && code <= 90) block.capitals++;
    else if (code >= 48 && code <= 57) block.digits++;
    else if (code === 44 || code === 0x3001 || code === 0xff0c || code === 0x60c) block.commas++;
    else if (code === 46 || code === 33 || code === 63 || code === 0x3002 || code === 0x964) block.stops++;
    else if (code === 36 || code === 0xa3 || code === 0xa5 || (code >= 0x20a0 && code <= 0x20bf)) block.prices++;
    // A Chinese, Japanese or Korean character says about as much as three letters.
    else if (isCjk(code)) length += 2;
  }
  if (length === 0) return;
  block.hash = hash;
  block.lastCharacter = lastCharacter;
  block.length += length;
  if (within & IN_LINK) block.linked += length;
  if (within & IN_ANCHOR) block.anchored += length;
  if (within & IN_EMPHASIS) block.emphasized += length;
  if (within & IN_CODE) block.coded += length;
  addWords(text, block.words, MAX_TEXT_WORDS);
}

function marksOf({ name, attributes }: Element): number {
  if (name === 'a') {
    const href = attributes.get('href');
    return href === undefined ? 0 : href.startsWith('#') ? IN_LINK | IN_ANCHOR : IN_LINK;
  }
  if (name === 'b' || name === 'strong' || name === 'em' || name === 'i') return IN_EMPHASIS;
  return name === 'code' || name === 'pre' ? IN_CODE : 0;
}

function read(node: Node, block: Block, within: number): void {
  if (!isElement(node)) {
    readText(node, block, within);
    return;
  }
  const marks = marksOf(node);
  block.elements++;
  if (marks & IN_LINK) block.links++;
  else if (node.name === 'img') block.images++;
  else if (node.name === 'input') block.inputs++;
  addNames(node, block.names);
  for (const child of node.children) read(child, block, within | marks);
}

/** A table that lays out a page holds other tables, headings or forms, or has a cell of many blocks. */
function isDataTable(table: Element): boolean {
  const cells = outermost(table, ({ name }) => name === 'td' || name === 'th');
  const isLayout = ({ name }: Element): boolean => name === 'table' || name === 'form' || HEADINGS.has(name);
  if (cells.length < 2 || cells.some((cell) => cell.children.length > 30)) return false;
  if (cells[0]?.name === 'th' && cells[1]?.name === 'th') return true;
  return cells.every((cell) => outermost(cell, (inner) => isLayout(inner) || inner.name === 'div').length === 0);
}

function addTotals(box: Box, part: Box | Block): void {
  box.length += part.length;
  box.linked += part.linked;
  box.coded += part.coded;
  box.links += part.links;
  box.images += part.images;
  box.inputs += part.inputs;
}

function endBlock(block: Block, to: number, { blocks }: Outline): void {
  addTotals(block.box, block);
  if (block.length === 0) return;
  if (block.length - block.linked >= PROSE_LENGTH) block.box.prose += block.length - block.linked;
  block.to = to;
  blocks.push(block);
}

function addBox(element: Element, parent: Box | undefined, outer: number, outline: Outline): void {
  const box = new Box(element, parent, outline.blocks.length);
  box.index = outline.boxes.push(box) - 1;
  const { name, children } = element;
  const marks = marksOf(element);
  if (marks & IN_LINK) box.links++;
  const isOneBlock = name === 'pre' || (name === 'table' && isDataTable(element));
  let block: Block | undefined;
  for (let at = 0; at < children.length; at++) {
    const child = children[at] as Node;
    if (!isOneBlock && isElement(child) && child.hasBlock) {
      if (block) endBlock(block, at, outline);
      block = undefined;
      addBox(child, box, outer | marks, outline);
    } else if (block || isElement(child) || child.trim()) {
      block ??= new Block(box, at);
      read(child, block, outer | marks);
    }
  }
  if (block) endBlock(block, children.length, outline);
  box.end = outline.blocks.length;
  if (!parent) return;
  addTotals(parent, box);
  if (box.length === 0) {
    outline.boxes.pop();
    return;
  }
  // The classes of the whole page describe its layout, as in `has-sidebar`, and not what it is.
  if (name !== 'body' && name !== 'html') addNames(element, box.names);
  if (HEADINGS.has(name)) box.headings++;
  parent.headings += box.headings;
  parent.prose += box.prose;
  parent.boxes.push(box);
}

export function outlineOf(root: Element): Outline {
  const outline: Outline = { blocks: [], boxes: [] };
  addBox(root, undefined, 0, outline);
  return outline;
}
