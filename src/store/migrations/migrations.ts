import type { SchemaDialect } from './dialect.ts';
import { bodyTables } from './format-1/body-tables.ts';
import { controlTables } from './format-1/control-tables.ts';
import { countTriggers } from './format-1/count-triggers.ts';
import { feedTables } from './format-1/feed-tables.ts';
import { frontierTables } from './format-1/frontier-tables.ts';
import { mediaTables } from './format-1/media-tables.ts';
import { scheduleTables } from './format-1/schedule-tables.ts';
import { searchTables } from './format-1/search-tables.ts';
import { urlTables } from './format-1/url-tables.ts';
import { views } from './format-1/views.ts';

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
