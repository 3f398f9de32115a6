import type { SchemaDialect } from './dialect.ts';

export const mediaTables = (_d: SchemaDialect): string => 'SELECT 1;';
