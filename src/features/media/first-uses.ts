import type { Sql } from '../../store/database.ts';

/** Each shard sends at most this many rows at a time. */
const BATCH = 1000;

/**
 * On Citus, the first `most` rows of `media_uses m` for each media key, in the order of their pages.
 * `select` is a query that ends in its WHERE clause and gives `m.key`.
 *
 * The uses of one file lie in any shard, and a logo may have millions. Citus cannot limit each key's rows by itself,
 * so they are read along the index, which is entered again past each key that has enough.
 */
export async function firstUses<Row extends { key: string }>(
  sql: Sql,
  select: string,
  keys: readonly string[],
  most: number,
): Promise<Map<string, Row[]>> {
  const limit = Math.max(BATCH, most);
  const query = `${select} AND m.key = ANY (string_to_array(?, ' ')) ORDER BY m.key, m.page_host, m.page_key LIMIT ${limit}`;
  const found = new Map<string, Row[]>();
  for (let left = [...new Set(keys)].sort(); left.length > 0; ) {
    const rows = await sql.all<Row>(query, [left.join(' ')]);
    for (const { key } of rows) found.set(key, []);
    for (const row of rows) {
      const uses = found.get(row.key) as Row[];
      if (uses.length < most) uses.push(row);
    }
    const last = rows[limit - 1]?.key;
    left = last === undefined ? [] : left.slice(left.indexOf(last) + (found.get(last)?.length === most ? 1 : 0));
  }
  return found;
}
