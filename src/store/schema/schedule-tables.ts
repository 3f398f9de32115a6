import type { SchemaDialect } from './dialect.ts';

export const scheduleTables = (_d: SchemaDialect): string => 'SELECT 1;';
