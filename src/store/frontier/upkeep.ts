import type { Database, Sql } from '../database.ts';

/** On PostgreSQL every statement appends to `counts`. This folds the rows together, so that reading stays quick. */
export async function foldCounts(db: Database): Promise<void> {
  if (db.dialect !== 'postgres') return;
  await db.run(
    `WITH gone AS (DELETE FROM counts WHERE ctid = ANY (ARRAY(SELECT ctid FROM counts FOR UPDATE SKIP LOCKED)) RETURNING *)
     INSERT INTO counts (cycle, outcome, reason, has_content, latest, past)
     SELECT cycle, outcome, reason, has_content, sum(latest), sum(past) FROM gone
     GROUP BY 1, 2, 3, 4 HAVING sum(latest) <> 0 OR sum(past) <> 0`,
  );
}

/**
 * Names this copy of the data. It changes with a restart, a failover or a restore, any of which may have lost commits.
 * Null on SQLite, where a backup cannot be told from its source.
 */
export async function incarnationOf(sql: Sql): Promise<string | null> {
  if (sql.dialect !== 'postgres') return null;
  const row = await sql.get<{ name: string }>(
    `SELECT concat_ws('-', id, tableoid, pg_relation_filenode(tableoid), extract(epoch FROM pg_postmaster_start_time()),
       (SELECT oid FROM pg_database WHERE datname = current_database()), revision) AS name FROM crawl`,
  );
  return row?.name ?? null;
}
