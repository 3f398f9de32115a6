import type { Sql } from '../../../store/database.ts';
import { cursorColumn } from '../../../store/feed/changes.ts';
import { readIndexState } from './follow.ts';

export interface IndexLag {
  /** About how many changes are not in the index yet. */
  changes: number;
  /** Since when the oldest has waited, or null if none does. */
  oldestAt: number | null;
}

/** It reads only the ends of indexes, and writes nothing. Null when there is no index. */
export async function indexLag(sql: Sql): Promise<IndexLag | null> {
  const state = await readIndexState(sql);
  if (!state) return null;
  const cursor = cursorColumn(sql);
  const span = (from: string): string =>
    `coalesce((SELECT max(id) FROM ${from}) - (SELECT min(id) FROM ${from}) + 1, 0)`;
  const unnumbered = `changes WHERE ${cursor} IS NULL`;
  const row = await sql.get<{ latest: number; others: number; queuedAt: number | null; changedAt: number | null }>(
    `SELECT coalesce((SELECT max(${cursor}) FROM changes), 0) AS latest,
       ${span(unnumbered)} + ${span('media_changes')} AS others,
       (SELECT since FROM search_queue ORDER BY id LIMIT 1) AS "queuedAt",
       coalesce((SELECT at FROM changes WHERE ${cursor} > ? ORDER BY ${cursor} LIMIT 1),
         (SELECT at FROM ${unnumbered} ORDER BY id LIMIT 1)) AS "changedAt"`,
    [state.position],
  );
  return {
    changes: state.queued + Math.max(0, (row?.latest ?? 0) - state.position) + (row?.others ?? 0),
    oldestAt: row?.queuedAt ?? row?.changedAt ?? null,
  };
}
