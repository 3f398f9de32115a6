import type { Sql } from '../database.ts';

/** The JSON that the `extract` hook gave for a URL's current version. */
export async function readData(sql: Sql, { host, key }: { host: string; key: string }): Promise<string | null> {
  const row = await sql.get<{ data: string | null }>('SELECT data FROM urls WHERE host = ? AND key = ?', [host, key]);
  return row?.data ?? null;
}
