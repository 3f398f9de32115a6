import type { Transaction } from '../database.ts';
import { insertRows, type Row } from './rows.ts';

/** Writes rows of the current format, which come from another store or an older format. */
export async function writeRows(tx: Transaction, table: string, rows: readonly Row[]): Promise<void> {
  await insertRows(tx, table, rows);
}

/** Has the feed go on after the positions that its changes have, and that its consumers have reached. */
export async function setFeedHead(tx: Transaction): Promise<void> {
  if (tx.dialect !== 'postgres') return;
  for (const table of ['changes', 'consumers']) {
    const row = await tx.get<{ last: number | null }>(`SELECT max(position) AS last FROM ${table}`);
    await tx.run('UPDATE feed_head SET position = GREATEST(position, ?)', [row?.last ?? 0]);
  }
}
