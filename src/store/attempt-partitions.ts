import { betweenCommits } from './control/control.ts';
import type { Database, Sql, Transaction } from './database.ts';

/**
 * On PostgreSQL `attempts` has a partition for each week, so that old attempts can leave without being deleted one by
 * one. No partition is needed: the attempts of a week that has none go to the default partition, `attempts_other`.
 */

const WEEK_MS = 7 * 86_400_000;
/** Weeks start on Monday, in UTC. */
const FIRST_MONDAY = Date.UTC(1970, 0, 5);
/** Every query of `attempts` opens each partition, and one wrong time must not make thousands. */
const MAX_WEEKS = 110;

/** Commits queue behind a statement that makes or drops a partition, even while it only waits for its lock. */
async function briefly(tx: Transaction, work: () => Promise<void>): Promise<void> {
  await tx.script("SET LOCAL lock_timeout = '1s'; SET LOCAL statement_timeout = '5s'");
  await work();
}

const PARTITIONS = `SELECT c.relname AS name FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid
  WHERE i.inhparent = 'attempts'::regclass`;

const weekOf = (time: number): number => Math.floor((time - FIRST_MONDAY) / WEEK_MS) * WEEK_MS + FIRST_MONDAY;

const nameOf = (week: number): string => `attempts_${new Date(week).toISOString().slice(0, 10).replaceAll('-', '_')}`;

/** The starts of the weeks that hold these two times and all between, the latest first. */
function weeksBetween(from: number, to: number): number[] {
  const length = Math.min(MAX_WEEKS, (weekOf(to) - weekOf(from)) / WEEK_MS + 1);
  return Array.from({ length }, (_, i) => weekOf(to) - i * WEEK_MS);
}

async function partitionedWeeks(sql: Sql): Promise<number[]> {
  if (sql.dialect !== 'postgres') return [];
  return (await sql.all<{ name: string }>(PARTITIONS)).flatMap(({ name }) => {
    const date = /^attempts_(\d{4})_(\d\d)_(\d\d)$/.exec(name)?.slice(1);
    return date ? [Date.parse(date.join('-'))] : [];
  });
}

async function missingWeeks(sql: Sql, from: number, to: number): Promise<number[]> {
  if (sql.dialect !== 'postgres') return [];
  const present = await partitionedWeeks(sql);
  return weeksBetween(from, to).filter((week) => !present.includes(week));
}

/** For rows that a migration or a copy brings in: the weeks of theirs that lack a partition, while there is room. */
export async function weeksToPartition(sql: Sql, attempts: readonly Record<string, unknown>[]): Promise<number[]> {
  if (sql.dialect !== 'postgres') return [];
  const present = await partitionedWeeks(sql);
  const weeks = new Set(attempts.map((attempt) => weekOf(attempt.started_at as number)));
  return [...weeks].filter((week) => !present.includes(week)).slice(0, Math.max(0, MAX_WEEKS - present.length));
}

/** Each statement goes alone, since Citus passes the whole text of a query on to the data nodes. */
export async function createPartition(tx: Transaction, week: number): Promise<void> {
  await tx.script(
    `CREATE TABLE ${nameOf(week)} PARTITION OF attempts FOR VALUES FROM (${week}) TO (${week + WEEK_MS})`,
  );
  // Logical replication, by which Citus also moves shards, refuses to delete a row that it cannot name.
  await tx.script(`ALTER TABLE ${nameOf(week)} REPLICA IDENTITY FULL`);
}

/** For the transaction that has made `attempts`: the partitions of this week and the next. */
export async function createFirstPartitions(tx: Transaction, now: number): Promise<void> {
  for (const week of await missingWeeks(tx, now, now + WEEK_MS)) await createPartition(tx, week);
}

/**
 * Makes the missing partitions for the times from `from` to `to`, or for the last 110 weeks of them. It leaves out
 * any that it cannot make: the role may not own the table, the table may be busy, or the default partition may hold
 * rows of that week already. Each has its own transaction, since on Citus it takes locks for every shard.
 */
export async function addAttemptPartitions(db: Database, from: number, to: number): Promise<void> {
  for (const week of await missingWeeks(db, from, to)) {
    await db.transaction((tx) => briefly(tx, () => createPartition(tx, week))).catch(() => {});
  }
}

/** Those of this week and the next. */
export const addComingPartitions = (db: Database, now: number): Promise<void> =>
  addAttemptPartitions(db, now, now + WEEK_MS);

/**
 * Drops the partitions that can hold no attempt later than `before`, and resolves to the number of their rows.
 * One that cannot be dropped stays, uncounted.
 */
export async function dropAttemptPartitions(db: Database, before: number, signal: AbortSignal): Promise<number> {
  let dropped = 0;
  for (const week of await partitionedWeeks(db)) {
    if (week + WEEK_MS - 1 > before) continue;
    signal.throwIfAborted();
    // Through the parent, since another run may drop the partition meanwhile.
    const rows = await db.get<{ n: number }>(
      `SELECT count(*) AS n FROM attempts WHERE started_at >= ${week} AND started_at < ${week + WEEK_MS}`,
    );
    dropped += await betweenCommits(db, (tx) => briefly(tx, () => tx.script(`DROP TABLE ${nameOf(week)}`))).then(
      () => rows?.n ?? 0,
      () => 0,
    );
  }
  return dropped;
}
