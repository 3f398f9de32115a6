import type { BlobLocation } from '../../blobs/contract.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';
import { withTiers, withUrls } from '../read/lookups.ts';
import type { UrlKey } from '../read/url-keys.ts';

export type BodyLocation = BlobLocation;

/** A body that a URL is about to have. `location` is null when the store was found to have it. */
export interface ContentUse extends UrlKey {
  url: string;
  hash: string;
  location: BodyLocation | null;
  sketch: Buffer | null;
}

/** The body that `storedHashes` found was deleted before the commit. The caller writes it and tries again. */
export class BodyVanished extends Error {}

const BY_HASH = { hash: 'hash' } as const;

const STORED: BulkStatement<{ hash: string }> = {
  columns: BY_HASH,
  shardBy: 'hash',
  sql: 'SELECT c.hash, c.file FROM rows r, contents c WHERE c.hash = r.hash',
};

type NewContent = BodyLocation & { hash: string; host: string | null; key: string | null; sketch: Buffer | null };

// biome-ignore format: a table
const NEW_COLUMNS = {
  hash: 'hash', host: 'text', key: 'text', file: 'text', offset: 'bigint', length: 'bigint', sketch: 'bytea',
} as const;

const INSERT: BulkStatement<NewContent> = {
  columns: NEW_COLUMNS,
  sql: `INSERT INTO contents (hash, host, key, file, start, length, sketch)
        SELECT r.hash, r.host, r.key, r.file, r.offset, r.length, r.sketch FROM rows r WHERE true
        ON CONFLICT (hash) DO NOTHING RETURNING id, hash`,
};

const LOCK: BulkStatement<{ hash: string }> = {
  columns: BY_HASH,
  shardBy: 'hash',
  sql: `SELECT one.* FROM rows r, LATERAL (
          SELECT c.id, c.hash, c.host, c.key, c.file FROM contents c WHERE c.hash = r.hash FOR UPDATE) one`,
};

// The body is stored, but no current version has it, so this URL becomes its original.
const ADOPT: BulkStatement<ContentUse> = {
  columns: { hash: 'hash', host: 'text', key: 'text' },
  shardBy: 'hash',
  sql: 'UPDATE contents SET host = r.host, key = r.key FROM rows r WHERE contents.hash = r.hash',
};

// An archived body that was fetched again is read from its new copy.
const REPOINT: BulkStatement<NewContent> = {
  columns: NEW_COLUMNS,
  shardBy: 'hash',
  sql: 'UPDATE contents SET file = r.file, start = r.offset, length = r.length FROM rows r WHERE contents.hash = r.hash',
};

const RECORD_FILE: BulkStatement<{ name: string; owner: string; length: number }> = {
  columns: { name: 'text', owner: 'text', length: 'bigint' },
  sql: `INSERT INTO files (name, owner, length) SELECT r.name, r.owner, r.length FROM rows r WHERE true
        ON CONFLICT (name) DO UPDATE SET length = excluded.length`,
};

/** Which of these bodies need no writing. One that was archived is written again. */
export async function storedHashes(sql: Sql, hashes: readonly string[]): Promise<Set<string>> {
  const rows = await sql.bulk<{ hash: string }, { hash: string; file: string }>(
    STORED,
    hashes.map((hash) => ({ hash })),
  );
  return new Set((await withTiers(sql, rows)).filter(({ tier }) => tier === null).map(({ hash }) => hash));
}

export async function recordFiles(
  tx: Transaction,
  owner: string,
  files: readonly { name: string; length: number }[],
): Promise<void> {
  await tx.bulk(
    RECORD_FILE,
    files.map((file) => ({ ...file, owner })),
  );
}

export interface Original {
  id: number;
  key: string;
  url: string;
}

/** Finds or makes the original of each hash. The first URL to have a body is its original until it changes or goes. */
export async function resolveOriginals(tx: Transaction, uses: readonly ContentUse[]): Promise<Map<string, Original>> {
  const firsts = new Map<string, ContentUse>();
  for (const use of uses) if (!firsts.has(use.hash)) firsts.set(use.hash, use);
  const ordered = [...firsts.values()].sort((a, b) => (a.hash < b.hash ? -1 : 1));
  const written = (some: ContentUse[]): NewContent[] =>
    some.flatMap(({ hash, host, key, sketch, location }) =>
      location ? [{ hash, host, key, sketch, ...location }] : [],
    );
  const originals = new Map<string, Original>();
  const setOriginal = (
    id: number,
    hash: string,
    owner: { key: string; url: string } = firsts.get(hash) as ContentUse,
  ): void => {
    originals.set(hash, { id, key: owner.key, url: owner.url });
  };
  for (const { id, hash } of await tx.bulk<NewContent, { id: number; hash: string }>(INSERT, written(ordered)))
    setOriginal(id, hash);

  const others = ordered.filter(({ hash }) => !originals.has(hash));
  type Existing = { id: number; hash: string; host: string | null; key: string | null; file: string };
  const existing = await withUrls(tx, await withTiers(tx, await tx.bulk<ContentUse, Existing>(LOCK, others)));
  const useOf = ({ hash }: Existing): ContentUse => firsts.get(hash) as ContentUse;
  const archived = existing.filter(({ tier }) => tier !== null).map(useOf);
  if (existing.length < others.length || archived.some(({ location }) => !location)) throw new BodyVanished();
  for (const { id, hash, key, url } of existing)
    setOriginal(id, hash, url === null ? undefined : { key: key as string, url });
  await tx.bulk(ADOPT, existing.filter(({ url }) => url === null).map(useOf));
  await tx.bulk(REPOINT, written(archived));
  return originals;
}

export type UnownedBody = Pick<ContentUse, 'hash' | 'location'>;

/** Records replies that are no URL's version, such as those that pages were rendered from. The rows that name one keep it. */
export async function recordReplies(tx: Transaction, replies: readonly UnownedBody[]): Promise<void> {
  if (replies.length === 0) return;
  const distinct = [...new Map(replies.map((reply) => [reply.hash, reply])).values()];
  distinct.sort((a, b) => (a.hash < b.hash ? -1 : 1));
  const written = (some: UnownedBody[]): NewContent[] =>
    some.flatMap(({ hash, location }) => (location ? { hash, host: null, key: null, sketch: null, ...location } : []));
  await tx.bulk(INSERT, written(distinct));
  const rows = await withTiers(tx, await tx.bulk<UnownedBody, { hash: string; file: string }>(LOCK, distinct));
  const ready = new Set(rows.filter(({ tier }) => tier === null).map(({ hash }) => hash));
  const others = distinct.filter(({ hash }) => !ready.has(hash));
  if (rows.length < distinct.length || others.some(({ location }) => !location)) throw new BodyVanished();
  await tx.bulk(REPOINT, written(others));
}

/** The JSON that the `extract` hook gave for a URL's current version. */
export async function readData(sql: Sql, { host, key }: UrlKey): Promise<string | null> {
  const row = await sql.get<{ data: string | null }>('SELECT data FROM urls WHERE host = ? AND key = ?', [host, key]);
  return row?.data ?? null;
}
