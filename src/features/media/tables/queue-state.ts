import type { Sql } from '../../../store/database.ts';
import type { MediaQueue } from '../../inspect/index.ts';
import type { MediaState } from '../types.ts';

/** SQL for one state, in the words that let the partial index `media_queue` apply. */
export const inState = (state: Exclude<MediaState, 'done'>): string => `state <> 'done' AND state = '${state}'`;

const MAX_COUNTED = 100_000;

/** On Citus the limit would make each shard send its rows, so there the data nodes count all of theirs. */
function countOf(sql: Sql, state: Exclude<MediaState, 'done'>): string {
  const files = `media_files WHERE ${inState(state)}`;
  return `SELECT '${state}' AS state, LEAST(count(*), ${MAX_COUNTED}) AS files, NOW_MS - min(since) AS age
    FROM ${sql.isDistributed ? files : `(SELECT since FROM ${files} ORDER BY since LIMIT ${MAX_COUNTED}) AS oldest`}`;
}

export async function readMediaQueue(sql: Sql): Promise<MediaQueue> {
  const counts = (['queued', 'processing', 'waiting', 'dead'] as const).map((state) => countOf(sql, state));
  const rows = await sql.all<{ state: Exclude<MediaState, 'done'>; files: number; age: number | null }>(
    counts.join(' UNION ALL '),
  );
  const queue: MediaQueue = { queued: 0, processing: 0, waiting: 0, dead: 0, lagSeconds: 0 };
  for (const { state, files, age } of rows) {
    queue[state] = files;
    if (state !== 'dead') queue.lagSeconds = Math.max(queue.lagSeconds, (age ?? 0) / 1000);
  }
  return queue;
}
