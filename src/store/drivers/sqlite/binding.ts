import { createRequire } from 'node:module';
import type BetterSqlite from 'better-sqlite3';
import { codeOf } from '../../../core/errors.ts';

const NEWER_PACKAGE = 'better-sqlite3-13';

// Read once, when the addon loads. A database that cannot be written is opened by a URI.
process.env.SQLITE_USE_URI ??= '1';

/**
 * Version 12 aborts during garbage collection if it was compiled for Node 24.19 or later, and version 13 needs Node 22.
 * npm leaves 13 out where it finds no build tools. There 12 came prebuilt, which is safe.
 */
function load(): typeof BetterSqlite {
  const require = createRequire(import.meta.url);
  try {
    if (Number.parseInt(process.versions.node, 10) >= 22) return require(NEWER_PACKAGE);
  } catch (error) {
    if (codeOf(error) !== 'MODULE_NOT_FOUND') throw error;
  }
  return require('better-sqlite3');
}

export const Sqlite: typeof BetterSqlite = load();
export type Handle = BetterSqlite.Database;
export type Statement = BetterSqlite.Statement;
