/** A stretch of a text to highlight. It counts UTF-16 code units, as `slice` does, and `end` is past its last. */
export interface Mark {
  start: number;
  end: number;
}

/** In order, with those that overlap or touch joined. */
export function joinMarks(marks: readonly Mark[]): Mark[] {
  const joined: Mark[] = [];
  for (const { start, end } of marks.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else joined.push({ start, end });
  }
  return joined;
}
