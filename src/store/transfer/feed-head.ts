import type { Transaction } from '../database.ts';

/** Has the feed go on after the positions that its changes have, and that its consumers have reached. */
export async function setFeedHead(tx: Transaction): Promise<void> {
  if (tx.dialect !== 'postgres') return;
  for (const [table, column] of Object.entries({ changes: 'feed_position', consumers: 'position' })) {
    const row = await tx.get<{ last: number | null }>(`SELECT max(${column}) AS last FROM ${table}`);
    await tx.run('UPDATE feed_head SET position = GREATEST(position, ?)', [row?.last ?? 0]);
  }
}
