import { createFirstPartitions } from '../attempt-partitions.ts';
import type { Transaction } from '../database.ts';
import { bodyTables } from './body-tables.ts';
import { captureTables } from './capture-tables.ts';
import { controlTables } from './control-tables.ts';
import { SCHEMA_DIALECTS, type SchemaDialect } from './dialect.ts';
import { distributeTables } from './distribution.ts';
import { feedTables } from './feed-tables.ts';
import { frontierTables } from './frontier-tables.ts';
import { mediaTables } from './media-tables.ts';
import { scheduleTables } from './schedule-tables.ts';
import { searchTables } from './search-tables.ts';
import { urlTables } from './url-tables.ts';
import { views } from './views.ts';

/** The format of these tables. Once it is released, a change to them needs another, and a migration. */
export const FORMAT = 2;

// biome-ignore format: a list
const TABLES = [
  controlTables, frontierTables, urlTables, bodyTables, scheduleTables, feedTables, mediaTables, searchTables,
  captureTables,
];

/** The statements that make the tables and their indexes. A table comes after those that it refers to. */
export const tablesScript = (dialect: SchemaDialect): string => TABLES.map((tables) => tables(dialect)).join('');

export async function createTables(tx: Transaction): Promise<void> {
  const dialect = SCHEMA_DIALECTS[tx.dialect];
  await tx.script(tablesScript(dialect));
  await createFirstPartitions(tx, Date.now());
  if (tx.isDistributed) await tx.script(distributeTables());
  await tx.script(views(dialect, tx.isDistributed));
}
