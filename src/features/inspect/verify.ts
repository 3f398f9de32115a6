import { createHash, hash as digest } from 'node:crypto';
import type { BlobStore } from '../../blobs/contract.ts';
import { needsRestoring } from '../../blobs/errors.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import { readAhead } from '../../core/read-ahead.ts';
import { headerValue } from '../../core/response.ts';
import { waitForDataNodes } from '../../store/citus.ts';
import type { Sql, SqlValue } from '../../store/database.ts';
import { type BodyLocation, type BodySource, decodedBody, withBody } from '../../store/read/bodies.ts';
import type { UrlKey } from '../../store/read/url-keys.ts';
import { urlSql } from '../../store/short-urls.ts';

export interface BodyProblem {
  url: string;
  /** 0 for the body of a recorded exchange. */
  version: number;
  /** False for a past version. */
  current: boolean;
  contentHash: string;
  problem: 'unreadable' | 'mismatch';
  message: string;
}

/** Lists hold the first 1,000. */
export interface Verification {
  ok: boolean;
  /** Versions checked, current and past, the replies that they were rendered from, recorded exchanges, and renditions of media. */
  checked: number;
  /** How many of them have a problem. */
  damaged: number;
  problems: BodyProblem[];
  /** How many could not be read because their storage class must be restored first. That is no damage. */
  frozen: number;
  /** How many files no commit refers to. A crash leaves such files, and they do no harm. */
  unreferenced: number;
  unreferencedFiles: { name: string; length: number; tier: string | null }[];
}

interface VersionRow extends UrlKey {
  url: string | null;
  /** These two only of a rendition. */
  name?: string;
  originalHash?: string;
  /** These three only of an exchange. */
  startedAt?: number;
  serial?: number;
  endedAt?: number | null;
  version: number;
  content_hash: string;
  reply_hash?: string | null;
  size: number | null;
}

type Fault = Pick<BodyProblem, 'problem' | 'message'> | 'frozen' | null;

const BEFORE_ALL: VersionRow = { host: '', key: '', url: null, version: 0, content_hash: '', size: null };
const PAGE_ROWS = 500;
const MAX_LISTED = 1000;
const STREAMED_FROM_BYTES = 4 * 1024 * 1024;
/** So that a body which many URLs share is seldom read twice. */
const MAX_REMEMBERED = 50_000;

const CURRENT = `SELECT host, key, ${urlSql('urls')} AS url, version, content_hash, reply_hash, size FROM urls
  WHERE (host, key) > (?, ?) AND content_hash IS NOT NULL ORDER BY host, key LIMIT ${PAGE_ROWS}`;
const PAST = `SELECT v.host, v.key, ${urlSql('u')} AS url, v.version, v.content_hash, v.reply_hash, v.size
  FROM versions v LEFT JOIN urls u ON u.host = v.host AND u.key = v.key
  WHERE (v.host, v.key, v.version) > (?, ?, ?) ORDER BY v.host, v.key, v.version LIMIT ${PAGE_ROWS}`;
const RENDITIONS = `SELECT hash AS "originalHash", name, content_hash, size, 1 AS version, '' AS host, '' AS key
  FROM renditions WHERE (hash, name) > (HASH(?), ?) ORDER BY hash, name LIMIT ${PAGE_ROWS}`;
const EXCHANGES = `SELECT host, key, url, 0 AS version, content_hash, size, started_at AS "startedAt", serial,
    ended_at AS "endedAt" FROM exchanges WHERE (host, key, started_at, serial) > (?, ?, ?, ?) AND content_hash IS NOT NULL
  ORDER BY host, key, started_at, serial LIMIT ${PAGE_ROWS}`;

/** Workers and archive runs that may be about to commit a file that is named after them. */
const WRITERS = `SELECT id FROM workers WHERE expires_at > NOW_MS
  UNION ALL SELECT id FROM media_workers WHERE expires_at > NOW_MS
  UNION ALL SELECT id FROM archive_runs WHERE revoked = 0`;

const HAS_VERSION = `SELECT 1 FROM urls WHERE host = ? AND key = ? AND HASH(?) IN (content_hash, reply_hash)
  UNION ALL SELECT 1 FROM versions WHERE host = ? AND key = ? AND HASH(?) IN (content_hash, reply_hash)`;

/** Archiving or a purge may have deleted the version since its row was read. */
async function isStillWanted(sql: Sql, { host, key, content_hash }: VersionRow): Promise<boolean> {
  if (await sql.get(HAS_VERSION, [host, key, content_hash, host, key, content_hash])) return true;
  for (const table of ['renditions', 'exchanges'])
    if (await sql.get(`SELECT 1 FROM ${table} WHERE content_hash = HASH(?) LIMIT 1`, [content_hash])) return true;
  return false;
}

/** A rendition is reported under its original's URL, with its name as the fragment. */
async function urlOf(sql: Sql, { url, host, name, originalHash }: VersionRow): Promise<string> {
  if (originalHash === undefined) return url ?? host;
  const original = await sql.get<{ url: string }>(
    `SELECT ${urlSql('urls')} AS url FROM urls WHERE content_hash = HASH(?) AND kind = 'media' LIMIT 1`,
    [originalHash],
  );
  return `${original?.url ?? originalHash}#${name}`;
}

/** Pages through a query, whose parameters are the position after the last row. */
async function* rowsOf(
  sql: Sql,
  query: string,
  positionOf: (last: VersionRow) => SqlValue[],
): AsyncGenerator<VersionRow> {
  for (let last: VersionRow | undefined = BEFORE_ALL; last; ) {
    const rows: VersionRow[] = await sql.all(query, positionOf(last));
    // Or a body that was committed with one of these rows could seem to be missing.
    if (rows.length > 0) await waitForDataNodes(sql);
    for (const row of rows) {
      yield row;
      if (row.reply_hash) yield { ...row, content_hash: row.reply_hash, size: null };
    }
    last = rows[PAGE_ROWS - 1];
  }
}

async function matches(store: BlobStore, location: BodyLocation, { content_hash, size }: VersionRow): Promise<boolean> {
  if ((size ?? location.length) >= STREAMED_FROM_BYTES) {
    const { head, body } = await store.openBody(location);
    const hash = createHash('sha256');
    for await (const chunk of body) hash.update(chunk);
    if (hash.digest('hex') === content_hash) return true;
    // Only pages are stored with a content coding, and they fit in memory.
    const isText = /text|html/i.test(headerValue(head.headers, 'content-type') ?? '');
    if (!isText && !headerValue(head.headers, 'content-encoding')) return false;
  }
  return digest('sha256', decodedBody(await store.read(location))) === content_hash;
}

async function faultOf(source: BodySource, row: VersionRow): Promise<Fault> {
  try {
    return await withBody(source, row.content_hash, async (store, location): Promise<Fault> => {
      if (await matches(store, location, row)) return null;
      return {
        problem: 'mismatch',
        message: `The body in ${location.file} at byte ${location.offset} has another hash.`,
      };
    });
  } catch (error) {
    if (codeOf(error) !== 'body-unreadable') throw error;
    if (needsRestoring(error)) return 'frozen';
    await waitForDataNodes(source.sql);
    return (await isStillWanted(source.sql, row)) ? { problem: 'unreadable', message: messageOf(error) } : null;
  }
}

async function findUnreferenced({ sql, blobs }: BodySource, result: Verification): Promise<void> {
  const tiers = await sql.all<{ tier: string }>('SELECT DISTINCT tier FROM files WHERE tier IS NOT NULL');
  const workers = await sql.all<{ id: string }>(WRITERS);
  await waitForDataNodes(sql);
  for (const tier of [null, ...tiers.map((row) => row.tier)]) {
    for await (const { name, length } of (await blobs(tier)).list()) {
      // A live worker may be about to commit its file.
      if (workers.some(({ id }) => name.startsWith(`${id}-`))) continue;
      if (await sql.get('SELECT 1 FROM files WHERE name = ?', [name])) continue;
      if (result.unreferenced++ < MAX_LISTED) result.unreferencedFiles.push({ name, length, tier });
    }
  }
}

export async function verifyBodies(source: BodySource, signal?: AbortSignal): Promise<Verification> {
  const result: Verification = {
    ok: true,
    checked: 0,
    damaged: 0,
    problems: [],
    frozen: 0,
    unreferenced: 0,
    unreferencedFiles: [],
  };
  const verified = new Set<string>();
  const check = async (row: VersionRow): Promise<{ row: VersionRow; fault: Fault }> => ({
    row,
    fault: verified.has(row.content_hash) ? null : await faultOf(source, row),
  });
  const walks = [
    { rows: rowsOf(source.sql, CURRENT, ({ host, key }) => [host, key]), current: true },
    { rows: rowsOf(source.sql, PAST, ({ host, key, version }) => [host, key, version]), current: false },
    { rows: rowsOf(source.sql, RENDITIONS, ({ originalHash = '', name = '' }) => [originalHash, name]), current: true },
    {
      rows: rowsOf(source.sql, EXCHANGES, ({ host, key, startedAt = 0, serial = 0 }) => [host, key, startedAt, serial]),
      current: true,
    },
  ];
  for (const { rows, current } of walks) {
    for await (const { row, fault } of readAhead(rows, check)) {
      signal?.throwIfAborted();
      result.checked++;
      if (verified.size >= MAX_REMEMBERED) verified.clear();
      if (!fault) verified.add(row.content_hash);
      else if (fault === 'frozen') result.frozen++;
      else if (result.damaged++ < MAX_LISTED) {
        const { version, content_hash: contentHash } = row;
        result.problems.push({
          url: await urlOf(source.sql, row),
          version,
          current: current && !row.endedAt,
          contentHash,
          ...fault,
        });
      }
    }
  }
  await findUnreferenced(source, result);
  return { ...result, ok: result.damaged === 0 };
}
