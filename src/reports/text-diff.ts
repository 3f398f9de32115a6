import { type StructuredPatchHunk, structuredPatch } from 'diff';

const CONTEXT_LINES = 3;
/** The shortest diff takes quadratic time. Past either limit, the whole changed stretch is shown as replaced. */
const MAX_EDITS = 2000;
const TIME_LIMIT_MS = 2000;

const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));
const textOf = (lines: string[]): string => (lines.length > 0 ? `${lines.join('\n')}\n` : '');

/** A unified diff by lines, or an empty string if no line differs. A missing last newline is no difference. */
export function textDiff(before: string, after: string, labels: { before: string; after: string }): string {
  const [old, now] = [linesOf(before), linesOf(after)];
  const shorter = Math.min(old.length, now.length);
  let head = 0;
  while (head < shorter && old[head] === now[head]) head++;
  if (head === old.length && head === now.length) return '';
  let tail = 0;
  while (tail < shorter - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;

  const replaced = (): StructuredPatchHunk => {
    const start = Math.max(0, head - CONTEXT_LINES);
    const marked = (mark: string, lines: string[]): string[] => lines.map((line) => mark + line);
    const lead = marked(' ', old.slice(start, head));
    const trail = marked(' ', old.slice(old.length - tail, old.length - tail + CONTEXT_LINES));
    const removed = marked('-', old.slice(head, old.length - tail));
    const added = marked('+', now.slice(head, now.length - tail));
    return {
      oldStart: start + 1,
      newStart: start + 1,
      oldLines: lead.length + removed.length + trail.length,
      newLines: lead.length + added.length + trail.length,
      lines: lead.concat(removed, added, trail),
    };
  };
  const limits = { context: CONTEXT_LINES, maxEditLength: MAX_EDITS, timeout: TIME_LIMIT_MS };
  const hunks = structuredPatch('', '', textOf(old), textOf(now), '', '', limits)?.hunks ?? [replaced()];
  const body = hunks.map(({ oldStart, oldLines, newStart, newLines, lines }) => {
    const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
    return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${textOf(lines)}`;
  });
  return `--- ${labels.before}\n+++ ${labels.after}\n${body.join('')}`;
}
