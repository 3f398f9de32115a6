import { bodyTables } from './body-tables.ts';
import { controlTables } from './control-tables.ts';
import { countTriggers } from './count-triggers.ts';
import type { SchemaDialect } from './dialect.ts';
import { feedTables } from './feed-tables.ts';
import { frontierTables } from './frontier-tables.ts';
import { mediaTables } from './media-tables.ts';
import { scheduleTables } from './schedule-tables.ts';
import { searchTables } from './search-tables.ts';
import { urlTables } from './url-tables.ts';
import { views } from './views.ts';

type Step = (dialect: SchemaDialect) => string;

/** Entry n takes a store from format n to n + 1, in both dialects. A released entry never changes. */
// biome-ignore format: one step a line
export const MIGRATIONS: readonly (readonly Step[])[] = [
  [
    controlTables,
    frontierTables,
    urlTables,
    countTriggers,
    bodyTables,
    scheduleTables,
    feedTables,
    mediaTables,
    searchTables,
    views,
  ],
];
