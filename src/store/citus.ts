import { setTimeout as pause } from 'node:timers/promises';
import { TreadlightError } from '../core/errors.ts';
import type { BulkStatement, ColumnType, Sql, SqlValue } from './database.ts';

/** What the store asks Citus itself. */

const shardOf = (type: ColumnType, table: string): BulkStatement<{ value: SqlValue }> => ({
  columns: { value: type },
  sql: `SELECT array_agg(width_bucket(worker_hash(r.value), (
          SELECT array_agg(shardminvalue::int ORDER BY shardminvalue::int) FROM pg_dist_shard
          WHERE logicalrelid = '${table}'::regclass))) AS shards FROM rows r`,
});

/** Tables whose distribution columns have one type are co-located, so one table stands for each type. */
const SHARD_OF: Partial<Record<ColumnType, BulkStatement<{ value: SqlValue }>>> = {
  text: shardOf('text', 'hosts'),
  hash: shardOf('hash', 'contents'),
  bigint: shardOf('bigint', 'near_keys'),
};

/** A number for each value. Values with the same number lie in the same shard. */
export async function shardsOf(
  sql: Sql,
  type: ColumnType,
  values: readonly SqlValue[],
): Promise<Map<SqlValue, number>> {
  const distinct = [...new Set(values)];
  const rows = distinct.length > 1 ? distinct.map((value) => ({ value })) : [];
  const [found] = await sql.bulk<{ value: SqlValue }, { shards: number[] }>(
    SHARD_OF[type] as BulkStatement<object>,
    rows,
  );
  return new Map(distinct.map((value, i) => [value, found?.shards[i] ?? 0]));
}

const PREPARED = `SELECT nodename || ':' || nodeport AS node, success, result FROM run_command_on_workers($$
  SELECT string_agg(gid, ' ') FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, 'citus_')$$)`;

const MAY_RECOVER = "SELECT has_function_privilege('recover_prepared_transactions()', 'EXECUTE') AS may";

/** It reaches every data node, and fails with the reason that `run_command_on_workers` leaves out. */
const REACH_ALL_NODES = `DO $$ BEGIN
  IF to_regclass('hosts') IS NOT NULL THEN LOCK hosts IN ACCESS SHARE MODE; END IF; END $$`;

/** The waits between looks. A commit that is under way ends within the first few. */
const WAITS_MS = [2, 10, 50, 200, 500, 1000, 1000, 1000];
const RECOVER_FROM_MS = 200;

async function preparedTransactions(sql: Sql): Promise<string[]> {
  const nodes = await sql.all<{ node: string; success: boolean; result: string }>(PREPARED);
  const down = nodes.find(({ success }) => !success);
  if (!down) return nodes.flatMap(({ result }) => (result ? result.split(' ') : []));
  // A node that refuses our password is no outage.
  await sql.run(REACH_ALL_NODES);
  throw new TreadlightError('store-unavailable', `The data node ${down.node} is unavailable (${down.result}).`);
}

/**
 * Resolves once all that was committed before the call can be read on every data node.
 * Citus commits on the coordinator first and then node by node, and a node that fails in between gets the commit only
 * when Citus recovers it. Whatever acts on the absence of a row must wait for this first.
 */
export async function waitForDataNodes(sql: Sql): Promise<void> {
  if (!sql.isDistributed) return;
  let pending = await preparedTransactions(sql);
  for (const waitMs of WAITS_MS) {
    if (pending.length === 0) return;
    await pause(waitMs);
    if (waitMs >= RECOVER_FROM_MS && (await sql.get<{ may: boolean }>(MAY_RECOVER))?.may) {
      await sql.get('SELECT recover_prepared_transactions()');
    }
    const now = new Set(await preparedTransactions(sql));
    pending = pending.filter((name) => now.has(name));
  }
  if (pending.length === 0) return;
  const message = 'A data node has yet to finish a commit. Citus does that within citus.recover_2pc_interval.';
  throw new TreadlightError('store-unavailable', message);
}
