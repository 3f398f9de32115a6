import { randomBytes } from 'node:crypto';
import { TreadlightError } from '../../core/errors.ts';
import type { Database, Sql } from '../database.ts';
import { createTables, FORMAT } from '../schema/create-tables.ts';
import { tablesIn } from '../transfer/catalog.ts';
import { STEPS_TABLE } from '../transfer/steps.ts';
import { readUnfinishedCopy } from '../transfer/unfinished-copy.ts';
import type { MigrationOptions } from './from-format-1/migration.ts';

/** 0 for an empty database. Throws for one that is not ours, is from a newer release, or is half of a copy. */
export async function formatOf(sql: Sql, label: string): Promise<number> {
  const tables = await tablesIn(sql);
  if (tables.length === 0) return 0;
  if (!tables.includes('crawl') || !tables.includes('urls')) {
    throw new TreadlightError('store-unusable', `${label} holds another program's tables. Choose an empty store.`);
  }
  const copy = await readUnfinishedCopy(sql, tables);
  if (copy) {
    const remedy = 'To finish it, run the same "copy" command again. To give it up, drop the schema.';
    throw new TreadlightError('store-unusable', `${label} is an unfinished copy of ${copy.source}. ${remedy}`);
  }
  const format = (await sql.get<{ format: number }>('SELECT format FROM crawl'))?.format ?? 0;
  if (format > FORMAT) {
    throw new TreadlightError('store-too-new', `${label} was written by a newer Treadlight. Upgrade to open it.`);
  }
  return format;
}

/**
 * Brings a store to the current format, or creates it. Processes that start together do it once.
 * Resolves to whether it was of an older format.
 */
export async function migrate(db: Database, options: MigrationOptions = {}): Promise<boolean> {
  const format =
    (await formatOf(db, db.label)) ||
    (await db.transaction(async (tx) => {
      await tx.lock('migrate', 'exclusive');
      const found = await formatOf(tx, db.label);
      if (found !== 0) return found;
      await createTables(tx);
      await tx.run('INSERT INTO crawl (id, format) VALUES (?, ?)', [randomBytes(8).toString('hex'), FORMAT]);
      return FORMAT;
    }));
  // A migration raises the format when it starts, so its table is looked for after the format has been read.
  if (format === FORMAT && !(await tablesIn(db)).includes(STEPS_TABLE)) return false;
  await (await import('./from-format-1/migration.ts')).migrateFromFormat1(db, options);
  return true;
}
