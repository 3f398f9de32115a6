// A migration or a copy notes how far it has come in the same transaction as each batch, so that it can always go on.
import type { Notify } from '../../core/notice.ts';
import type { Sql, Transaction } from '../database.ts';
import { estimateRows } from './catalog.ts';
import { type Batch, type Cursor, decodeCursor, encodeCursor } from './rows.ts';

/** The store has this table only until the work is done. */
export const STEPS_TABLE = 'transfer_steps';

const NOTICE_EVERY_MS = 5000;

/** The rows of the table `source`, on their way to the table `target`. */
export interface Step {
  source: string;
  target: string;
  after: Cursor;
  isDone: number;
  /** Of the rows so far, in a copy. */
  checksum: string;
}

export async function planSteps(
  tx: Transaction,
  from: Sql,
  tables: readonly Pick<Step, 'source' | 'target'>[],
): Promise<void> {
  await tx.script(`CREATE TABLE ${STEPS_TABLE} (
    ordinal INTEGER PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, after TEXT NOT NULL DEFAULT '[]',
    is_done INTEGER NOT NULL DEFAULT 0, checksum TEXT NOT NULL DEFAULT '0', moved BIGINT NOT NULL DEFAULT 0, total BIGINT NOT NULL)`);
  const insert = `INSERT INTO ${STEPS_TABLE} (ordinal, source, target, total) VALUES (?, ?, ?, ?)`;
  for (const [i, { source, target }] of tables.entries()) {
    await tx.run(insert, [i, source, target, await estimateRows(from, source)]);
  }
}

export async function readSteps(sql: Sql): Promise<Step[]> {
  const steps = await sql.all<Omit<Step, 'after'> & { after: string }>(
    `SELECT source, target, after, is_done AS "isDone", checksum FROM ${STEPS_TABLE} ORDER BY ordinal`,
  );
  return steps.map((step) => ({ ...step, after: decodeCursor(step.after) }));
}

export async function advanceStep(tx: Sql, step: Step, { rows, last }: Batch, checksum = '0'): Promise<void> {
  await tx.run(`UPDATE ${STEPS_TABLE} SET after = ?, is_done = ?, checksum = ?, moved = moved + ? WHERE source = ?`, [
    encodeCursor(last ?? []),
    Number(last === null),
    checksum,
    rows.length,
    step.source,
  ]);
}

export async function readProgress(sql: Sql): Promise<{ moved: number; total: number }> {
  const row = await sql.get<{ moved: number; total: number }>(
    `SELECT sum(moved) AS moved, sum(CASE WHEN is_done = 1 THEN moved ELSE GREATEST(moved, total) END) AS total
     FROM ${STEPS_TABLE}`,
  );
  return { moved: row?.moved ?? 0, total: row?.total ?? 0 };
}

export interface TransferOptions {
  notify?: Notify;
  /** The most rows in one transaction. */
  batchRows?: number;
  noticeEveryMs?: number;
}

/** Gives the function to call after each batch. Now and then it tells how far the work has come. */
export function progressNotices(
  code: string,
  doing: string,
  { notify, noticeEveryMs = NOTICE_EVERY_MS }: TransferOptions,
): (sql: Sql, step: Pick<Step, 'target'>) => Promise<void> {
  let toldAt = performance.now();
  return async (sql, { target }) => {
    if (performance.now() - toldAt < noticeEveryMs) return;
    toldAt = performance.now();
    const { moved, total } = await readProgress(sql);
    const rows = `${moved.toLocaleString('en-US')} of about ${total.toLocaleString('en-US')} rows`;
    const message = `${doing}: ${Math.floor((100 * moved) / (total || 1))}%, ${rows}, now in ${target}.`;
    notify?.({ level: 'info', code, message });
  };
}
