import { type Element, outermost, type Section } from '../dom/tree.ts';
import { contentByMarkup, isMain } from './by-markup.ts';
import { chooseIndex, decide } from './decide.ts';
import { type Layout, layoutOf } from './features.ts';
import { pageHints } from './hints.ts';
import { emptyMenus, isManual } from './landmarks.ts';
import { contentChances } from './model.ts';
import { outlineOf } from './outline.ts';
import { prune } from './prune.ts';

export { isMain };

/** The model learned from designed sites. A page with fewer different classes on its blocks is plainer than those. */
const MIN_CLASSES = 20;
/** Bounds the memory of the model's features. */
const MAX_ELEMENTS = 60_000;

function suitsModel({ root, elements }: Section): boolean {
  if (root.whole || elements.length > MAX_ELEMENTS) return false;
  const classes = new Set<string | undefined>();
  return elements.some(
    ({ hasBlock, attributes }) => hasBlock && classes.add(attributes.get('class')).size > MIN_CLASSES,
  );
}

const chooseByModel = (layout: Layout, { elements }: Section): boolean[] =>
  decide(layout, contentChances(layout, pageHints(elements)));

/** The parts of a simplified page that hold its main content, with menus and other boilerplate removed. */
export function mainContent(section: Section): Element[] {
  if (!suitsModel(section)) return contentByMarkup(section.root);
  const mains = outermost(section.root, isMain);
  if (mains.length === 1 && mains.every(isManual)) return mains;
  emptyMenus(section.root);
  const outline = outlineOf(section.root);
  if (outline.blocks.length === 0) return contentByMarkup(section.root);
  prune(outline, chooseIndex(outline) ?? chooseByModel(layoutOf(outline), section));
  return [section.root];
}
