import type { Element, Section } from '../dom/tree.ts';
import { contentByMarkup } from './by-markup.ts';
import { decide } from './decide.ts';
import { layoutOf } from './features.ts';
import { pageHints } from './hints.ts';
import { contentChances } from './model.ts';
import { outlineOf } from './outline.ts';
import { prune } from './prune.ts';

export { isMain } from './by-markup.ts';

/** The model learned from designed sites. A page with fewer different classes on its blocks is plainer than those. */
const MIN_CLASSES = 20;
/** Bounds the memory of the model's features. */
const MAX_ELEMENTS = 60_000;

export function suitsModel({ root, elements }: Section): boolean {
  if (root.whole || elements.length > MAX_ELEMENTS) return false;
  const classes = new Set<string | undefined>();
  return elements.some(
    ({ hasBlock, attributes }) => hasBlock && classes.add(attributes.get('class')).size > MIN_CLASSES,
  );
}

/** The parts of a simplified page that hold its main content, with menus and other boilerplate removed. */
export function mainContent(section: Section): Element[] {
  if (!suitsModel(section)) return contentByMarkup(section.root);
  const layout = layoutOf(outlineOf(section.root));
  if (layout.blocks.length === 0) return contentByMarkup(section.root);
  prune(layout, decide(layout, contentChances(layout, pageHints(section.elements))));
  return [section.root];
}
