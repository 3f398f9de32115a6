import type { SchemaDialect } from './dialect.ts';

export const searchTables = (_d: SchemaDialect): string => 'SELECT 1;';
