const fold = (name: string): string =>
  name
    .replace(/[-_\s]/g, '')
    .toLowerCase()
    .slice(0, 60);

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const replaced = (row[j] as number) + (a[i] === b[j] ? 0 : 1);
      next.push(Math.min(replaced, (row[j + 1] as number) + 1, (next[j] as number) + 1));
    }
    row = next;
  }
  return row[b.length] as number;
}

/** The name that a misspelling most likely meant, if any is close. */
export function nearestName(written: string, names: readonly string[]): string | null {
  const scored = names.map((name) => ({ name, distance: editDistance(fold(written), fold(name)) }));
  const best = scored.sort((a, b) => a.distance - b.distance)[0];
  return best && best.distance <= Math.max(2, written.length / 2) ? best.name : null;
}
