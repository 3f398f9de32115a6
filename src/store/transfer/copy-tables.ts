/**
 * Fills a PostgreSQL store from one moment of another store, a batch to a transaction.
 * A later run sees a later moment. So it first reads again what has been copied, and goes on only if the checksums say
 * that this is still what the original holds. Either way, the result is the original as the last run saw it.
 */
import { hash, randomBytes } from 'node:crypto';
import { invalidUsage } from '../../core/errors.ts';
import { createPartition, weeksToPartition } from '../attempt-partitions.ts';
import { waitForDataNodes } from '../citus.ts';
import type { Database, Sql, Transaction } from '../database.ts';
import { formatOf } from '../migrations/migrate.ts';
import { createTables } from '../schema/create-tables.ts';
import { carrySequence, storeTables, tablesIn } from './catalog.ts';
import { setFeedHead } from './feed-head.ts';
import { type Cursor, insertRows, type ReadOptions, type Row, readerOf } from './rows.ts';
import {
  advanceStep,
  planSteps,
  progressNotices,
  readSteps,
  STEPS_TABLE,
  type Step,
  type TransferOptions,
} from './steps.ts';
import { COPY_TABLE, readUnfinishedCopy, type UnfinishedCopy } from './unfinished-copy.ts';

const READ_OPTIONS: Record<string, ReadOptions> = {
  // A batch is bounded by the size of its bodies too, which are streamed and so count for less.
  contents: { weight: 'length / 8' },
  attempts: { index: ['host', 'started_at / 60000'] },
};

export interface CopyPlan extends TransferOptions {
  /** Sees one moment of the original. */
  source: Sql;
  sourceLabel: string;
  target: Database;
  /** Where the copy's bodies go. */
  blobs: string;
  /** Tables that stay empty. */
  except: readonly RegExp[];
  signal: AbortSignal;
}

/** Does what a batch needs outside the database, and gives what is then left to write. */
export type PrepareBatch = (table: string, rows: Row[]) => Promise<{ rows: Row[]; write?(tx: Sql): Promise<unknown> }>;

/** A sum, so that it depends neither on the order of rows nor on where batches end. */
function addToChecksum(checksum: string, rows: readonly Row[]): string {
  let sum = BigInt(checksum);
  for (const row of rows) sum += BigInt(`0x${hash('sha256', JSON.stringify(Object.values(row))).slice(0, 32)}`);
  return String(BigInt.asUintN(128, sum));
}

async function isStillTrue({ source, signal, batchRows }: CopyPlan, step: Step): Promise<boolean> {
  if (!step.isDone && step.after.length === 0) return true;
  const read = await readerOf(source, step.source, { batchRows, ...READ_OPTIONS[step.source] });
  let checksum = '0';
  for (let after: Cursor | null = []; after; ) {
    signal.throwIfAborted();
    const { rows, last } = await read(source, after, step.after);
    checksum = addToChecksum(checksum, rows);
    after = last;
    await new Promise(setImmediate);
  }
  return checksum === step.checksum;
}

/** Empties the target's tables, and plans to fill them. */
async function startOver(tx: Transaction, { source, except }: CopyPlan): Promise<void> {
  // Bodies go through the blob stores.
  const tables = storeTables(source).filter(
    (table) => table !== 'bodies' && !except.some((pattern) => pattern.test(table)),
  );
  // Counting the original's rows may take a while.
  await tx.script('SET LOCAL idle_in_transaction_session_timeout = 0');
  await tx.script(`TRUNCATE bodies, ${tables}`);
  await tx.script(`DROP TABLE IF EXISTS ${STEPS_TABLE}`);
  await planSteps(
    tx,
    source,
    tables.map((table) => ({ source: table, target: table })),
  );
}

/** Runs `work` unless a later run of the command has taken the copy over. */
function asRun<T>({ target }: CopyPlan, { run }: UnfinishedCopy, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return target.transaction(async (tx) => {
    await tx.lock('migrate', 'exclusive');
    if ((await readUnfinishedCopy(tx, await tablesIn(tx)))?.run === run) return work(tx);
    throw invalidUsage(`Another "copy" to ${target.label} has started, and has taken over from this one.`);
  });
}

/** Makes the target's tables, or takes over an unfinished copy of the same crawl. */
export async function beginCopy(plan: CopyPlan): Promise<UnfinishedCopy> {
  const { source, sourceLabel, target, blobs, notify } = plan;
  const { id: crawl } = (await source.get<{ id: string }>('SELECT id FROM crawl')) as { id: string };
  const run = randomBytes(6).toString('hex');
  const fresh = { crawl, source: sourceLabel, blobs, owner: `copy${run}`, run };
  const earlier = await target.transaction(async (tx) => {
    await tx.lock('migrate', 'exclusive');
    const found = await readUnfinishedCopy(tx, await tablesIn(tx));
    if (found && found.crawl !== crawl) {
      const remedy = 'Finish that copy, drop the schema, or name a new one with --schema.';
      throw invalidUsage(`${target.label} holds an unfinished copy of another crawl, from ${found.source}. ${remedy}`);
    }
    if (found) await tx.run(`UPDATE ${COPY_TABLE} SET run = ?, source = ?`, [run, sourceLabel]);
    else if ((await formatOf(tx, target.label)) !== 0) {
      throw invalidUsage(`${target.label} already holds a crawl. Name a new one with --schema.`);
    } else {
      await createTables(tx);
      await tx.script(
        `CREATE TABLE ${COPY_TABLE} (crawl TEXT PRIMARY KEY, source TEXT, blobs TEXT, owner TEXT, run TEXT)`,
      );
      await tx.run(`INSERT INTO ${COPY_TABLE} VALUES (?, ?, ?, ?, ?)`, Object.values(fresh));
      await startOver(tx, plan);
    }
    return found;
  });
  if (!earlier) return fresh;

  const copy = { ...fresh, owner: earlier.owner };
  await waitForDataNodes(target);
  const message = `Going on with the copy to ${target.label}, after checking that the original has not changed.`;
  notify?.({ level: 'info', code: 'copy-resumed', message });
  let obstacle = earlier.blobs === blobs ? null : `Its bodies went to ${earlier.blobs}, and now go to ${blobs}`;
  for (const step of await readSteps(target)) {
    if (obstacle === null && !(await isStillTrue(plan, step))) obstacle = `${sourceLabel} has changed since it began`;
  }
  if (obstacle === null) return copy;
  notify?.({ level: 'warning', code: 'copy-restarted', message: `The copy starts over. ${obstacle}.` });
  await asRun(plan, copy, async (tx) => {
    await tx.run(`UPDATE ${COPY_TABLE} SET blobs = ?`, [blobs]);
    await startOver(tx, plan);
  });
  return copy;
}

export async function copyTables(plan: CopyPlan, copy: UnfinishedCopy, prepare: PrepareBatch): Promise<void> {
  const { source, target, signal, batchRows } = plan;
  const tellProgress = progressNotices('copy-progress', `Copying to ${target.label}`, plan);
  for (const step of await readSteps(target)) {
    if (step.isDone) continue;
    const table = step.target;
    const read = await readerOf(source, table, { batchRows, ...READ_OPTIONS[table] });
    let { checksum } = step;
    for (let after: Cursor | null = step.after; after; ) {
      signal.throwIfAborted();
      const batch = await read(source, after);
      checksum = addToChecksum(checksum, batch.rows);
      // SQLite's ids are in commit order, so they are the positions that the feed's consumers have reached.
      if (table === 'changes' && source.dialect === 'sqlite')
        for (const row of batch.rows) row.feed_position = row.id ?? null;
      const { rows, write } = await prepare(table, batch.rows);
      // One at a time, since on Citus each takes locks for every shard.
      for (const week of table === 'attempts' ? await weeksToPartition(target, rows) : []) {
        await asRun(plan, copy, (tx) => createPartition(tx, week));
      }
      await asRun(plan, copy, async (tx) => {
        await write?.(tx);
        await insertRows(tx, table, rows);
        await advanceStep(tx, step, batch, checksum);
      });
      await tellProgress(target, step);
      after = batch.last;
    }
  }
}

/** Makes the target a store. `lastly` is part of the same transaction. */
export async function finishCopy<T>(
  plan: CopyPlan,
  copy: UnfinishedCopy,
  lastly: (tx: Transaction) => Promise<T>,
): Promise<T> {
  return asRun(plan, copy, async (tx) => {
    await waitForDataNodes(tx);
    for (const { target } of await readSteps(tx)) await carrySequence(plan.source, target, tx, target);
    await setFeedHead(tx);
    const result = await lastly(tx);
    await tx.script(`DROP TABLE ${STEPS_TABLE}, ${COPY_TABLE}`);
    return result;
  });
}

/** Runs `work` on one moment of `db`, and holds up no writer. `db` is a connection that nothing else uses. */
export async function atOneMoment<T>(db: Database, work: (snapshot: Sql) => Promise<T>): Promise<T> {
  if (db.dialect === 'sqlite') {
    // Closing the connection ends it.
    await db.run('BEGIN');
    return work(db);
  }
  return db.transaction(async (tx) => {
    const { path } = (await tx.get("SELECT current_setting('search_path') AS path")) as { path: string };
    // The level cannot be set after a first statement. In one message, a pooler keeps us on the same server.
    // With row_security off, a policy that would hide rows gives an error instead.
    await tx.script(`COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = ${path};
      SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0; SET LOCAL extra_float_digits = 1;
      SET LOCAL row_security = off`);
    return work(tx);
  });
}
