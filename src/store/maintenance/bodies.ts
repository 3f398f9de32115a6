import type { BlobLocation } from '../../blobs/contract.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';
import { byHash } from './batches.ts';

export type StoredBody = BlobLocation & { id: number };

/** Where bodies are: the crawl's own blob store (a null tier), or cold storage. */
export interface StorageTier {
  tier: string | null;
  storageClass: string | null;
}

/** Tables with a row for each body (`content_hash`) that was made from another (`hash`), and is kept while that one is. */
export type DerivedTables = readonly string[];

type Body = { hash: string };

/** A table, its column that holds the hash of a body, and SQL over `n` if only some of its rows count. */
type Reference = readonly [table: string, column: string, condition?: string];

const currentReferences = (derived: DerivedTables): Reference[] => [
  ['urls', 'reply_hash'],
  ['exchanges', 'content_hash', 'n.ended_at IS NULL'],
  ...derived.map((table): Reference => [table, 'content_hash']),
];

export const PAST_REFERENCES: readonly Reference[] = [
  ['versions', 'content_hash'],
  ['versions', 'reply_hash'],
  ['exchanges', 'content_hash'],
];

/**
 * Those of `bodies`, which have no `key`, that are not in use. A body is in use while a URL has it now, so that its
 * `key` is not NULL, while a current version was rendered from it, while a current exchange has it, or while it is
 * derived from another.
 * Only a body that is not in use is ever moved to cold storage, and only one that no version or exchange names is deleted.
 */
export const notInUse = <Row extends Body>(sql: Sql, derived: DerivedTables, bodies: readonly Row[]): Promise<Row[]> =>
  notNamedIn(sql, currentReferences(derived), bodies);

async function notNamedIn<Row extends Body>(
  sql: Sql,
  references: readonly Reference[],
  bodies: readonly Row[],
): Promise<Row[]> {
  const named = new Set<string>();
  for (const [table, column, condition = 'true'] of references) {
    const query = `SELECT DISTINCT n.${column} AS hash FROM rows r, ${table} n
                   WHERE n.${column} = r.hash AND n.${column} IS NOT NULL AND ${condition}`;
    for (const { hash } of await sql.bulk<Body, Body>(byHash(query, null), bodies)) named.add(hash);
  }
  return bodies.filter(({ hash }) => !named.has(hash));
}

/** The bodies that were made from these. */
export async function derivedFrom(sql: Sql, derived: DerivedTables, bodies: readonly Body[]): Promise<Body[]> {
  const found: Body[][] = [];
  for (const table of derived) {
    const query = `SELECT n.content_hash AS hash FROM rows r, ${table} n WHERE n.hash = r.hash`;
    found.push(await sql.bulk<Body, Body>(byHash(query), bodies));
  }
  return found.flat();
}

/** In the order of their offsets. A file's size bounds their number. */
export const bodiesIn = (sql: Sql, { name, length }: { name: string; length: number }): Promise<StoredBody[]> =>
  sql.all('SELECT id, file, start AS "offset", length FROM contents WHERE file = ? AND start < ? ORDER BY start', [
    name,
    length,
  ]);

export interface CopiedBodies extends StorageTier {
  bodies: readonly StoredBody[];
  /** Where the copy of each one is. */
  locations: readonly BlobLocation[];
  /** The files that hold the copies, and who wrote them. */
  files: readonly { name: string; length: number }[];
  owner: string;
}

const HASHES: BulkStatement<StoredBody> = {
  columns: { id: 'bigint' },
  sql: 'SELECT c.id, c.hash FROM rows r, contents c WHERE c.id = r.id',
};

async function idsNotInUse(sql: Sql, derived: DerivedTables, bodies: readonly StoredBody[]): Promise<Set<number>> {
  const hashed = await sql.bulk<StoredBody, Body & { id: number }>(HASHES, bodies);
  return new Set((await notInUse(sql, derived, hashed)).map(({ id }) => id));
}

/**
 * Points bodies at their durable copies, and resolves to the new lengths. A body stays where it is if it has been moved
 * meanwhile, or if its copy is in cold storage and it has come into use.
 */
export async function repointBodies(tx: Sql, copied: CopiedBodies, derived: DerivedTables): Promise<number[]> {
  const { bodies, locations, files, owner, tier, storageClass } = copied;
  for (const { name, length } of files) {
    await tx.run(
      `INSERT INTO files (name, owner, length, tier, storage_class) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (name) DO UPDATE SET length = excluded.length`,
      [name, owner, length, tier, storageClass],
    );
  }
  const movable = tier === null ? null : await idsNotInUse(tx, derived, bodies);
  const rows = await tx.bulk<StoredBody & { oldFile: string; oldOffset: number }, { length: number }>(
    {
      columns: { id: 'bigint', file: 'text', offset: 'bigint', length: 'bigint', oldFile: 'text', oldOffset: 'bigint' },
      sql: `UPDATE contents SET file = r.file, start = r.offset, length = r.length FROM rows r
            WHERE contents.id = r.id AND contents.file = r.oldFile AND contents.start = r.oldOffset
              AND ${tier === null ? 'true' : 'contents.key IS NULL'} RETURNING contents.length`,
    },
    bodies
      .map(({ id, file, offset }, i) => ({
        id,
        oldFile: file,
        oldOffset: offset,
        ...(locations[i] as BlobLocation),
      }))
      .filter(({ id }) => movable?.has(id) ?? true),
  );
  return rows.map(({ length }) => length);
}

const DELETE_UNOWNED = byHash(`DELETE FROM contents USING rows r WHERE contents.hash = r.hash AND contents.key IS NULL
  RETURNING file, length`);

/**
 * Deletes the rows of those of these bodies that nothing uses, and of what was derived from them. Their bytes stay.
 * Call it between commits.
 */
export async function deleteUnusedBodies(
  tx: Transaction,
  hashes: readonly string[],
  derived: DerivedTables,
): Promise<{ file: string; length: number }[]> {
  const bodies = Array.from(new Set(hashes), (hash) => ({ hash }));
  const unnamed = await notNamedIn(tx, [...currentReferences(derived), ...PAST_REFERENCES], bodies);
  // Read first, since a foreign key deletes these rows with their source.
  const derivedHashes = (await derivedFrom(tx, derived, unnamed)).map(({ hash }) => hash);
  const deleted = await tx.bulk<Body, { file: string; length: number }>(DELETE_UNOWNED, unnamed);
  return deleted.length === 0 ? deleted : deleted.concat(await deleteUnusedBodies(tx, derivedHashes, derived));
}

/** Call it between commits. Resolves to the file's new committed length, or to nothing if it has been deleted. */
export async function endFileAtLastBody(tx: Transaction, name: string): Promise<{ length: number } | undefined> {
  const last = await tx.get<{ at: number | null }>('SELECT max(start + length) AS at FROM contents WHERE file = ?', [
    name,
  ]);
  return tx.get('UPDATE files SET length = ? WHERE name = ? RETURNING length', [last?.at ?? 0, name]);
}

/** Whether a body lies in this file. On Citus, wait for the data nodes before acting on a no. */
export const holdsBody = async (sql: Sql, file: string): Promise<boolean> =>
  (await sql.get('SELECT 1 AS found FROM contents WHERE file = ? LIMIT 1', [file])) !== undefined;

export const markFileEmptied = (sql: Sql, name: string): Promise<number> =>
  sql.run('UPDATE files SET emptied_at = NOW_MS WHERE name = ? AND emptied_at IS NULL', [name]);

export const deleteFileRow = (sql: Sql, name: string): Promise<number> =>
  sql.run('DELETE FROM files WHERE name = ?', [name]);
