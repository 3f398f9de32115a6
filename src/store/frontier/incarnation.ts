import type { Sql } from '../database.ts';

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
