import { randomBytes } from 'node:crypto';
import { TreadlightError } from '../../core/errors.ts';
import type { Database, Sql } from '../database.ts';
import { SCHEMA_DIALECTS } from './dialect.ts';
import { MIGRATIONS } from './migrations.ts';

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
  if (format > MIGRATIONS.length) {
    throw new TreadlightError('store-too-new', `${label} was written by a newer Treadlight. Upgrade to open it.`);
  }
  return format;
}

/** Brings a store to the current format. Processes that start together do it once. */
export async function migrate(db: Database): Promise<void> {
  if ((await formatOf(db, db.label)) === MIGRATIONS.length) return;
  await db.transaction(async (tx) => {
    await tx.lock('migrate', 'exclusive');
    const format = await formatOf(tx, db.label);
    for (const step of MIGRATIONS.slice(format).flat()) await tx.script(step(SCHEMA_DIALECTS[tx.dialect]));
    if (format === 0) await tx.run('INSERT INTO crawl (id, format) VALUES (?, 0)', [randomBytes(8).toString('hex')]);
    await tx.run('UPDATE crawl SET format = ?', [MIGRATIONS.length]);
  });
}
