import type { Clock } from '../../../core/clock.ts';
import type { Database } from '../../database.ts';
import { SCHEMA_DIALECTS } from '../../migrations/dialect.ts';
import { searchTables } from '../../migrations/format-1/search-tables.ts';
import { openSqlite } from './sqlite-database.ts';

/** A connection with an empty search index of its own. SQLite looks for a name among the temporary tables first. */
export async function openWithTemporaryIndex(folder: string, clock: Clock): Promise<Database> {
  const tables = searchTables(SCHEMA_DIALECTS.sqlite).replace(/CREATE (VIRTUAL )?TABLE /g, '$&temp.');
  // A new index reads every URL, so it needs none of the changes that an index would delete.
  const noChanges = 'CREATE TEMP TABLE media_changes AS SELECT * FROM main.media_changes LIMIT 0;';
  const db = await openSqlite(folder, clock, { temporaryOnly: true });
  try {
    await db.run('PRAGMA temp_store = FILE');
    await db.transaction((tx) => tx.script(tables + noChanges));
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
