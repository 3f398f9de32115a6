import type { Mark } from '../../src/core/marks.ts';
import { type Child, h } from '../dom.ts';
import { number } from '../format.ts';

/** A browser is slow to lay out more than this at once. */
const PORTION = 100_000;

/** `offset` is where `text` starts in the text that the marks count in. */
export function marked(text: string, marks: readonly Mark[] = [], offset = 0): Child {
  const inside = marks.filter(({ start, end }) => end > offset && start < offset + text.length);
  const cuts = [0, ...inside.flatMap(({ start, end }) => [Math.max(0, start - offset), end - offset]), text.length];
  return cuts.slice(1).map((end, i) => {
    const part = text.slice(cuts[i], end);
    return i % 2 === 1 ? h('mark', {}, part) : part;
  });
}

/** A stretch of a text within one line. Only a very long line is split into several. */
export type Line = { text: string; start: number };

/** A portion ends with a line if it can, or else with a word, and never inside a character. */
function endOfPortion(text: string, start: number): number {
  const limit = start + PORTION;
  if (limit >= text.length) return text.length;
  const breaks = ['\n', ' '].map((each) => text.lastIndexOf(each, limit) + 1);
  return (
    breaks.find((at) => at > start + PORTION / 2) ?? ((text.codePointAt(limit - 1) ?? 0) > 0xffff ? limit + 1 : limit)
  );
}

/** A scrolling box of lines, with a button at its end while there are more. It keeps its state, so put it in `loadOnce`. */
export function longText(label: string, kind: string, text: string, draw: (line: Line) => Child, from = 0) {
  let shown = from;
  const lines = h('div', { class: kind });
  const progress = h('small');
  const more = h('footer', {}, progress, h('button', { type: 'button', onclick: showMore }, 'Show more'));
  const region = h('div', { class: 'text-region', role: 'region', tabindex: 0, 'aria-label': label }, lines, more);
  function showMore() {
    const start = shown;
    shown = endOfPortion(text, start);
    const found = [...text.slice(start, shown).matchAll(/[^\n]+|(?<=\n)(?=\n)/g)];
    lines.append(
      h(
        'div',
        {},
        found.map((match) => draw({ text: match[0], start: start + match.index })),
      ),
    );
    progress.textContent = `${number(shown)} of ${number(text.length)} characters`;
    if (more.contains(document.activeElement)) region.focus({ preventScroll: true });
    if (shown === text.length) more.remove();
  }
  showMore();
  return region;
}
