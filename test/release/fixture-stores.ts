import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { postgresProgram } from '../../scripts/servers.mjs';
import { temporaryFolder } from '../support/crawl.ts';

export const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));

export function restoreFolder(format, store = temporaryFolder()) {
  cpSync(join(FIXTURES, format, 'sqlite'), store, { recursive: true });
  writeFileSync(join(store, 'crawl.db'), gunzipSync(readFileSync(join(store, 'crawl.db.gz'))));
  return store;
}

/** Replaces the schema `treadlight`. */
export function restoreSchema(format, url) {
  const dump = gunzipSync(readFileSync(join(FIXTURES, format, 'postgres.sql.gz')));
  const input = `SET client_min_messages = error; DROP SCHEMA IF EXISTS treadlight CASCADE;\n${dump}`;
  execFileSync(postgresProgram('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', url], { input });
}
