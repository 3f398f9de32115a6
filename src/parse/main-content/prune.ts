import { isElement } from '../dom/tree.ts';
import { summed } from './features.ts';
import type { Box, Outline } from './outline.ts';

const MAX_CAPTION_BLOCKS = 3;

/**
 * Takes the blocks that are not `kept` out of the page. A box that loses them all stays as an empty element, so that
 * the cells of a row keep their columns. What has no text, such as an image, stays where the text around it does.
 */
export function prune({ blocks, boxes }: Outline, kept: readonly boolean[]): void {
  const keptCount = summed(kept.length, (at) => Number(kept[at]));
  const keptLength = summed(kept.length, (at) => (kept[at] ? (blocks[at]?.length ?? 0) : 0));
  // A picture in the text stays even if its caption goes.
  const isPicture = ({ element, images, first, end, linked, length }: Box): boolean => {
    if (images === 0 || end - first > MAX_CAPTION_BLOCKS || linked * 2 > length) return false;
    return Boolean(element.name === 'figure' ? kept[first - 1] || kept[end] : kept[first - 1] && kept[end]);
  };
  const visit = (box: Box, inPicture: boolean): void => {
    const { element, first, end } = box;
    if (keptCount(first, end) === end - first) return;
    const keepsImages = inPicture || isPicture(box);
    if (keptCount(first, end) === 0 && !keepsImages) {
      element.children = [];
      return;
    }
    const isMostlyKept = keptLength(first, end) > box.length * 0.8;
    let [nextBox, nextBlock] = [0, first];
    element.children = element.children.filter((child, at) => {
      const inner = box.boxes[nextBox];
      if (inner?.element === child) {
        nextBox++;
        nextBlock = inner.end;
        visit(inner, keepsImages);
        return true;
      }
      const block = blocks[nextBlock];
      if (block?.box === box && at >= block.from) return kept[at === block.to - 1 ? nextBlock++ : nextBlock];
      const [before, after] = [nextBlock > first && kept[nextBlock - 1], nextBlock < end && kept[nextBlock]];
      return isElement(child) && (keepsImages || (isMostlyKept ? before || after : before && after));
    });
  };
  visit(boxes[0] as Box, false);
}
