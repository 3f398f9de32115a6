import type { Mark } from '../../core/marks.ts';
import { inertLine } from './output.ts';

const [INVERSE, PLAIN] = ['\x1b[7m', '\x1b[27m'];

/** Whether standard output is a terminal that takes styles. `NO_COLOR` turns them off. */
export const canHighlight = (): boolean => process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';

/** A line for a terminal, where nothing but the marks has any effect. For several lines, pass `inertText`. */
export function highlighted(text: string, marks: readonly Mark[] = [], inert = inertLine): string {
  const parts = marks.map(({ start, end }, i) => {
    const before = text.slice(marks[i - 1]?.end ?? 0, start);
    return inert(before) + INVERSE + inert(text.slice(start, end)) + PLAIN;
  });
  return parts.join('') + inert(text.slice(marks.at(-1)?.end ?? 0));
}
