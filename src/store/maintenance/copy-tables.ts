import type { BulkStatement, ColumnType, Sql, SqlValue, Transaction } from '../database.ts';

const BATCH_ROWS = 2000;

/** Bodies go through the blob stores. */
const NOT_COPIED = /^(sqlite_|bodies$)/;

type Row = Record<string, SqlValue>;

interface Column {
  name: string;
  type: string;
  serial: number;
}

const TYPES: Record<string, ColumnType> = {
  smallint: 'bigint',
  integer: 'bigint',
  bigint: 'bigint',
  real: 'double precision',
  'double precision': 'double precision',
  bytea: 'bytea',
};

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** Pages through a SQLite table in the order of its rowid, or of its key if it has none. */
async function* batchesOf(source: Sql, table: string, columns: readonly string[]): AsyncIterable<Row[]> {
  const key = await source.all<{ name: string }>(
    'SELECT c.name FROM pragma_table_list(?) t, pragma_table_info(t.name) c WHERE t.wr AND c.pk > 0 ORDER BY c.pk',
    [table],
  );
  const order = key.length > 0 ? key.map(({ name }) => quoted(name)) : ['rowid'];
  const fields = [
    ...columns.map((column, i) => `${column} AS c${i}`),
    ...order.map((column, i) => `${column} AS k${i}`),
  ];
  for (let after: SqlValue[] = []; ; ) {
    const where = after.length > 0 ? `WHERE (${order}) > (${order.map(() => '?')})` : '';
    const rows = await source.all<Row>(
      `SELECT ${fields} FROM ${quoted(table)} ${where} ORDER BY ${order} LIMIT ${BATCH_ROWS}`,
      after,
    );
    yield rows;
    if (rows.length < BATCH_ROWS) return;
    after = order.map((_, i) => rows.at(-1)?.[`k${i}`] ?? null);
  }
}

async function copyTable(source: Sql, target: Transaction, table: string, signal: AbortSignal): Promise<void> {
  const present = await source.all<{ name: string }>('SELECT name FROM pragma_table_info(?)', [table]);
  const all = await target.all<Column>(
    `SELECT attname AS name, atttypid::regtype::text AS type, (attidentity <> '')::int AS serial FROM pg_attribute
     WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`,
    [quoted(table)],
  );
  const columns = all.filter(({ name }) => present.some((column) => column.name === name));
  // Not a table of ours, but one that the user added.
  if (columns.length === 0) return;
  const names = columns.map(({ name }) => quoted(name));
  const insert: BulkStatement<Row> = {
    columns: Object.fromEntries(columns.map(({ type }, i) => [`c${i}`, TYPES[type] ?? 'text'])),
    sql: `INSERT INTO ${quoted(table)} (${names}) SELECT ${names.map((_, i) => `r.c${i}`)} FROM rows r`,
  };
  // SQLite's ids are in commit order, so they are the positions that the feed's consumers have reached.
  const read = names.map((name) => (table === 'changes' && name === '"position"' ? 'id' : name));

  // What triggers derive from these rows is copied too.
  await target.script(`ALTER TABLE ${quoted(table)} DISABLE TRIGGER USER; DELETE FROM ${quoted(table)}`);
  for await (const rows of batchesOf(source, table, read)) {
    signal.throwIfAborted();
    await target.bulk(insert, rows);
  }
  await target.script(`ALTER TABLE ${quoted(table)} ENABLE TRIGGER USER`);

  const used = await source.get<{ seq: number }>('SELECT seq FROM sqlite_sequence WHERE name = ?', [table]);
  for (const { name } of columns.filter(({ serial }) => serial)) {
    await target.get(
      `SELECT setval(pg_get_serial_sequence(?, ?), GREATEST(coalesce(max(${quoted(name)}), 0), ?) + 1, false)
       FROM ${quoted(table)}`,
      [quoted(table), name, used?.seq ?? 0],
    );
  }
}

/** Replaces the rows of a PostgreSQL store with those of a SQLite store of the same format, whatever its tables. */
export async function copyTables(
  source: Sql,
  target: Transaction,
  except: readonly RegExp[],
  signal: AbortSignal,
): Promise<void> {
  const tables = await source.all<{ name: string }>(
    "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid",
  );
  for (const { name } of tables) {
    if (![NOT_COPIED, ...except].some((pattern) => pattern.test(name))) await copyTable(source, target, name, signal);
  }
}
