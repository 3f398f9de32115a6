import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, onTestFinished } from 'vitest';
import { openFolderBlobs } from '../../src/blobs/drivers/folder.ts';
import { systemClock } from '../../src/core/clock.ts';
import { withDefaults } from '../../src/core/settings/settings.ts';
import { exporting } from '../../src/features/export/feature.ts';
import { inspect } from '../../src/features/inspect/feature.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../src/store/drivers/sqlite/sqlite-database.ts';
import { CountChanges } from '../../src/store/frontier/counts.ts';
import { KEEP_STATE, LAST_VISIT, recordUpdates, STATES } from '../../src/store/frontier/update-urls.ts';
import { migrate } from '../../src/store/migrations/migrate.ts';
import { shortUrl } from '../../src/store/short-urls.ts';
import { hostOf } from '../../src/url/host.ts';
import { parseUrl } from '../../src/url/parse-url.ts';
import { describeOnCitus, describeWith } from './servers.ts';

export const MARCH = Date.parse('2026-03-01T12:00:00Z');
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

const parameterFor = (column) => (/^(content_)?hash$/.test(column) ? 'HASH(?)' : '?');
const asStored = ({ found_on, ...row }) => (found_on === undefined ? row : { ...row, found_on_suffix: found_on });

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Runs a suite on SQLite and on PostgreSQL, plain and with Citus. `define` gets the function that makes a store. */
export function describeOnBothStores(name, define) {
  describe(`${name} on SQLite`, () => define((kept) => filledStore(null, kept)));
  describeWith(['postgres'], `${name} on PostgreSQL`, (servers) =>
    define((kept) => filledStore(servers.postgres.url, kept)),
  );
  describeOnCitus(`${name} on Citus`, (cluster) => define((kept) => filledStore(cluster.url, kept)));
}

/** A real store whose rows a test writes itself, so that it can hold any history. Its first cycle is called `one`. */
export async function filledStore(postgresUrl = null, kept = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'treadlight-reports-'));
  const schema = `reports_${randomBytes(6).toString('hex')}`;
  const db = await (postgresUrl
    ? openPostgres(postgresUrl, { schema, create: true })
    : openSqlite(folder, systemClock));
  const blobs = openFolderBlobs(join(folder, 'warc'));
  const writer = blobs.openWriter('test');
  onTestFinished(async () => {
    await writer.close();
    await db.close();
    rmSync(folder, { recursive: true, force: true });
  });
  await migrate(db);

  const insert = (table, row, more = '') =>
    db.run(
      `INSERT INTO ${table} (${Object.keys(row)}) VALUES (${Object.keys(row).map(parameterFor)}) ${more}`,
      Object.values(row),
    );
  const keyOf = (url) => ({ host: hostOf(new URL(url).hostname, kept.politeBy ?? 'host'), key: parseUrl(url).key });
  async function add(url, given = {}) {
    const { host, key } = keyOf(url);
    const row = {
      host,
      key,
      short_url: shortUrl(url, host),
      kind: 'page',
      depth: 0,
      cycle: 1,
      outcome: 'queued',
      ...given,
    };
    await insert('urls', asStored(row));
    const counts = new CountChanges();
    counts.add({ reason: null, ...row, hasContent: row.content_hash ? 1 : 0 }, 1);
    await counts.write(db);
  }
  async function update(url, given) {
    const row = asStored(given);
    const set = Object.keys(row).map((name) => `${name} = ${parameterFor(name)}`);
    const where = [keyOf(url).host, keyOf(url).key];
    const visit = await db.get(`SELECT ${LAST_VISIT} FROM urls WHERE host = ? AND key = ?`, where);
    const query = `UPDATE urls SET ${KEEP_STATE}, ${set} WHERE host = ? AND key = ? RETURNING ${STATES}`;
    await recordUpdates(db, [{ ...visit, ...(await db.get(query, [...Object.values(row), ...where])) }]);
  }

  /** Stores a body, and gives the columns of a version that uses it. */
  async function keep(url, content, { type = 'text/html', charset = 'utf-8', gzip = false } = {}) {
    const decoded = Buffer.from(content);
    const hash = sha256(decoded);
    const headers = [
      'Content-Type',
      type,
      ...(gzip ? ['Content-Encoding', 'gzip', 'Transfer-Encoding', 'chunked'] : []),
    ];
    const body = { bytes: gzip ? gzipSync(decoded) : decoded, coded: gzip };
    const head = { status: 200, statusText: 'OK', headers };
    const { locations } = await writer.append([
      { url, fetchedAt: MARCH, address: null, hash, head, truncated: false, body },
    ]);
    const [{ file, offset, length }] = locations;
    await insert('files', { name: file, owner: 'test', length: offset + length }, 'ON CONFLICT DO NOTHING');
    await insert('contents', { hash, ...keyOf(url), file, start: offset, length }, 'ON CONFLICT DO NOTHING');
    return { version: 1, content_hash: hash, changed_at: MARCH, content_type: type, charset, size: decoded.length };
  }
  const visit = { outcome: 'stored', status: 200, attempts: 1, fetched_at: MARCH };
  const addPage = async (url, content, row = {}, how = {}) =>
    add(url, { ...visit, ...(await keep(url, content, how)), ...row });
  async function openCycle(id, label) {
    await insert('cycles', { id, label, mode: 'seeds', status: 'running', created_at: MARCH });
    await db.run('UPDATE crawl SET cycle = ?, stored_settings = ?', [id, JSON.stringify(kept)]);
  }
  await openCycle(1, 'one');

  const context = {
    folder,
    clock: systemClock,
    explicitSettings: {},
    features: [],
    hooks: {},
    notify() {},
    database: async () => db,
    blobs: async () => blobs,
    settings: async () => withDefaults(kept),
  };
  const crawl = { ...inspect.api(context), ...exporting.api(context) };
  return { crawl, db, folder, insert, keyOf, add, update, keep, addPage, openCycle };
}
