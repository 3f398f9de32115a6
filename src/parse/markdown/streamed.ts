// React streams a page as placeholders, followed by hidden segments and the calls that move each into its place.
import { ancestorsOf, type Element, isElement, type Section } from '../dom/tree.ts';

/** The end of the comment before a placeholder. Its start is common, and so slow to search for. */
const PENDING = '$?-->';
const MOVE = /\$R([CRS])\("([^"]{1,50})","([^"]{1,50})"/g;
const BOUNDARY = /<!--(?:\$\?--><template id="([^"]{1,50})"><\/template>|(\/?)\$[?!]?-->)/g;

export interface Streamed {
  /** The page without the loading messages that segments replace. */
  html: string;
  /** The id of each segment's placeholder, by the segment's id. */
  places: ReadonlyMap<string, string>;
}

export function readStreamed(html: string): Streamed {
  const places = new Map<string, string>();
  if (!html.includes(PENDING)) return { html, places };
  for (const [, call, first = '', second = ''] of html.matchAll(MOVE)) {
    if (call === 'S') places.set(first, second);
    else places.set(second, first);
  }
  const filled = new Set(places.values());
  let kept = '';
  let keptUntil = 0;
  let messageStart = 0;
  let depth = 0;
  for (const { 0: marker, 1: id, 2: isEnd, index } of html.matchAll(BOUNDARY)) {
    if (depth > 0) {
      depth += isEnd ? -1 : 1;
      if (depth > 0) continue;
      kept += html.slice(keptUntil, messageStart);
      keptUntil = index;
    } else if (id !== undefined && filled.has(id)) {
      depth = 1;
      messageStart = index + marker.length;
    }
  }
  return { html: kept + html.slice(keptUntil), places };
}

/** Recursion over a tree is safe only while its depth is bounded, so a segment that would make it too deep stays put. */
const MAX_DEPTH = 256;

const heightOf = ({ children }: Element): number =>
  1 + children.reduce((most, child) => Math.max(most, isElement(child) ? heightOf(child) : 0), 0);

/** Does what the page's scripts would do. A segment whose placeholder is missing is shown where it stands. */
export function placeSegments({ elements }: Section, places: Streamed['places']): void {
  if (places.size === 0) return;
  const ids = new Set(places.values());
  const placeholders = new Map<string | undefined, Element>();
  for (const element of elements) {
    const id = element.attributes.get('id') ?? '';
    if (element.name === 'template' && ids.has(id)) placeholders.set(id, element);
    if (!places.has(id)) continue;
    element.attributes = new Map();
    const placeholder = placeholders.get(places.get(id));
    const ancestors = placeholder ? ancestorsOf(placeholder) : [];
    if (!placeholder || ancestors.length + heightOf(element) > MAX_DEPTH) continue;
    placeholders.delete(places.get(id));
    // A slot is an element with no form of its own.
    placeholder.name = 'slot';
    placeholder.children = element.children;
    element.children = [];
    for (const child of placeholder.children) if (isElement(child)) child.parent = placeholder;
    for (const outer of [placeholder, ...ancestors]) outer.hasBlock ||= element.hasBlock;
  }
}
