import { randomBytes } from 'node:crypto';
import { TreadlightError } from '../../core/errors.ts';
import type { Database, Sql } from '../database.ts';
import { createTables, FORMAT } from '../schema/create-tables.ts';

const TABLE_NAMES = {
  sqlite: "SELECT name FROM sqlite_master WHERE type = 'table'",
  postgres: 'SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()',
};

/** 0 for an empty database. Throws for one that is not ours, or is from a newer release. */
export async function formatOf(sql: Sql, label: string): Promise<number> {
  const tables = (await sql.all<{ name: string }>(TABLE_NAMES[sql.dialect])).map(({ name }) => name);
  if (tables.length === 0) return 0;
  if (!tables.includes('crawl') || !tables.includes('urls')) {
    throw new TreadlightError('store-unusable', `${label} holds another program's tables. Choose an empty store.`);
  }
  const format = (await sql.get<{ format: number }>('SELECT format FROM crawl'))?.format ?? 0;
  if (format > FORMAT) {
    throw new TreadlightError('store-too-new', `${label} was written by a newer Treadlight. Upgrade to open it.`);
  }
  return format;
}

/** Brings a store to the current format. Processes that start together do it once. */
export async function migrate(db: Database): Promise<void> {
  if ((await formatOf(db, db.label)) === FORMAT) return;
  await db.transaction(async (tx) => {
    await tx.lock('migrate', 'exclusive');
    if ((await formatOf(tx, db.label)) !== 0) return;
    await createTables(tx);
    await tx.run('INSERT INTO crawl (id, format) VALUES (?, ?)', [randomBytes(8).toString('hex'), FORMAT]);
  });
}
