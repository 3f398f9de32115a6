import type { Sql } from '../../../store/database.ts';
import type { MediaQueue } from '../../inspect/index.ts';
import type { MediaState } from '../types.ts';

/** SQL for one state, in the words that let the partial index `media_queue` apply. */
export const inState = (state: Exclude<MediaState, 'done'>): string => `state <> 'done' AND state = '${state}'`;

const MAX_COUNTED = 100_000;

const countOf = (state: Exclude<MediaState, 'done'>): string =>
  `SELECT '${state}' AS state, count(*) AS files, NOW_MS - min(since) AS age
   FROM (SELECT since FROM media_files WHERE ${inState(state)} ORDER BY since LIMIT ${MAX_COUNTED}) AS oldest`;

const COUNTS = (['queued', 'processing', 'waiting', 'dead'] as const).map(countOf).join(' UNION ALL ');

export async function readMediaQueue(sql: Sql): Promise<MediaQueue> {
  const rows = await sql.all<{ state: Exclude<MediaState, 'done'>; files: number; age: number | null }>(COUNTS);
  const queue: MediaQueue = { queued: 0, processing: 0, waiting: 0, dead: 0, lagSeconds: 0 };
  for (const { state, files, age } of rows) {
    queue[state] = files;
    if (state !== 'dead') queue.lagSeconds = Math.max(queue.lagSeconds, (age ?? 0) / 1000);
  }
  return queue;
}
