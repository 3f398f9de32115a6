/**
 * The first transaction raises the format, so that the old release refuses the store. It also sets the tables that
 * have changed aside, and makes the new ones. Each later transaction moves one batch of rows and notes that it has.
 * So any process can go on at any point, and several can take turns.
 */
import { codeOf, TreadlightError } from '../../../core/errors.ts';
import { createFirstPartitions } from '../../attempt-partitions.ts';
import type { Database, Transaction } from '../../database.ts';
import { FORMAT } from '../../schema/create-tables.ts';
import { SCHEMA_DIALECTS } from '../../schema/dialect.ts';
import { views } from '../../schema/views.ts';
import { carrySequence, columnsOf, quoted, schemaStatements, storeTables, tablesIn } from '../../transfer/catalog.ts';
import { setFeedHead } from '../../transfer/feed-head.ts';
import { readerOf } from '../../transfer/rows.ts';
import {
  advanceStep,
  planSteps,
  progressNotices,
  readProgress,
  readSteps,
  STEPS_TABLE,
  type Step,
  type TransferOptions,
} from '../../transfer/steps.ts';
import { KEY_COLUMNS, writeConverted } from './convert-rows.ts';
import { type IsDead, shutOutOldRelease } from './old-processes.ts';
import { asideName, type OldTables } from './old-tables.ts';
import { postgresTables } from './postgres-tables.ts';
import { sqliteTables } from './sqlite-tables.ts';

export interface MigrationOptions extends TransferOptions {
  isDead?: IsDead;
}

const OLD_TABLES: Record<Transaction['dialect'], OldTables> = { sqlite: sqliteTables, postgres: postgresTables };

async function moveBatch(tx: Transaction, step: Step, { batchRows }: MigrationOptions): Promise<void> {
  const { source, target } = step;
  const index = target === 'attempts' ? ['host', 'started_at'] : [];
  const batch = await (await readerOf(tx, source, { batchRows, index }))(tx, step.after);
  await writeConverted(tx, target, batch.rows);
  await advanceStep(tx, step, batch);
  if (batch.last === null) {
    await carrySequence(tx, source, tx, target);
    await tx.script(`DROP TABLE ${quoted(source)}`);
  } else if (tx.dialect === 'sqlite') {
    // The next batch takes these pages. PostgreSQL would gain nothing until the table is dropped.
    await tx.run(`DELETE FROM ${quoted(source)} WHERE ${batch.where}`, batch.parameters);
  }
}

async function begin(tx: Transaction, label: string): Promise<void> {
  const old = OLD_TABLES[tx.dialect];
  const present = await tablesIn(tx);
  const tables = storeTables(tx).filter((table) => present.includes(table));
  const unchanged: string[] = [];
  for (const table of await old.unchanged(tx, tables)) {
    const hasKeys = (await columnsOf(tx, table)).some(
      ({ name, type }) => type === 'text' && KEY_COLUMNS.includes(name),
    );
    if (table === 'bodies' || !hasKeys) unchanged.push(table);
  }
  const changed = tables.filter((table) => !unchanged.includes(table));
  const moves = await old.replace(tx, changed, label, async () => {
    const statements = schemaStatements(tx).filter(({ table }) => !unchanged.includes(table ?? ''));
    await tx.script(statements.map(({ text }) => `${text};\n`).join(''));
    await createFirstPartitions(tx, Date.now());
    await tx.script(views(SCHEMA_DIALECTS[tx.dialect], false));
  });
  await planSteps(tx, tx, moves);
  // Every opener reads this table, so it cannot wait for its turn.
  for (const step of await readSteps(tx)) if (step.target === 'crawl') await moveBatch(tx, step, {});
  await tx.run('UPDATE crawl SET format = ?', [FORMAT]);
}

async function finish(tx: Transaction): Promise<void> {
  await setFeedHead(tx);
  // Partitioned tables are left, without their partitions.
  for (const table of new Set((await readSteps(tx)).map(({ target }) => target))) {
    await tx.script(`DROP TABLE IF EXISTS ${quoted(asideName(table))}`);
  }
  await tx.script(`DROP TABLE ${STEPS_TABLE}`);
}

function noRoom(label: string, cause: unknown): TreadlightError {
  const remedy = 'Free some space, then run this again: the upgrade goes on where it stopped.';
  return new TreadlightError('storage-full', `No room to upgrade ${label} to format ${FORMAT}. ${remedy}`, { cause });
}

export async function migrateFromFormat1(db: Database, options: MigrationOptions): Promise<void> {
  const { label } = db;
  const tell = (code: string, message: string): void => options.notify?.({ level: 'info', code, message });
  const tellProgress = progressNotices('upgrade-progress', `Upgrading ${label}`, options);
  let hasStarted = false;
  let movedAtLastWait = -1;

  /** Resolves to whether any work may be left. */
  async function takeTurn(tx: Transaction): Promise<boolean> {
    await tx.lock('migrate', 'exclusive');
    const isOld = (await tx.get('SELECT 1 FROM crawl WHERE format = 1')) !== undefined;
    if (!isOld && !(await tablesIn(tx)).includes(STEPS_TABLE)) return false;
    await OLD_TABLES[tx.dialect].actAsOwner(tx, label);
    if (isOld) await shutOutOldRelease(tx, label, options.isDead);
    if (!hasStarted) {
      tell('upgrade-started', `Upgrading ${label} to format ${FORMAT}. If this is stopped, the next command goes on.`);
    }
    hasStarted = true;
    if (isOld) await begin(tx, label);
    const step = (await readSteps(tx)).find(({ isDone }) => !isDone);
    if (!step) await finish(tx);
    else if (!isOld) {
      await moveBatch(tx, step, options);
      await tellProgress(tx, step);
    }
    return step !== undefined;
  }

  /** SQLite's lock is not fair, so one process may wait in vain for as long as another works. */
  async function waitOn(error: unknown): Promise<boolean> {
    if (codeOf(error) === 'storage-full') throw noRoom(label, (error as Error).cause);
    if (codeOf(error) !== 'store-unavailable' || db.dialect !== 'sqlite') throw error;
    const progress = await readProgress(db).catch(() => null);
    if (!progress || progress.moved === movedAtLastWait) throw error;
    movedAtLastWait = progress.moved;
    await tellProgress(db, { target: 'another process' });
    return true;
  }

  // Without these, what refers to a table would follow it aside, and deleting its rows would cascade.
  const setPragmas = async (isMigrating: boolean): Promise<void> => {
    if (db.dialect !== 'sqlite') return;
    await db.run(`PRAGMA foreign_keys = ${!isMigrating}`);
    await db.run(`PRAGMA legacy_alter_table = ${isMigrating}`);
  };
  await setPragmas(true);
  try {
    while (await db.transaction(takeTurn).catch(waitOn)) await new Promise(setImmediate);
  } finally {
    await setPragmas(false);
  }
  if (hasStarted) tell('upgrade-finished', `Upgraded ${label} to format ${FORMAT}.`);
}
