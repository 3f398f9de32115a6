import type { SchemaDialect } from './dialect.ts';

export const feedTables = (_d: SchemaDialect): string => 'SELECT 1;';
