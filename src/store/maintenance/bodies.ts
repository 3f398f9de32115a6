import type { BlobLocation } from '../../blobs/contract.ts';
import type { Sql, Transaction } from '../database.ts';

export type StoredBody = BlobLocation & { id: number };

/** Where bodies are: the crawl's own blob store (a null tier), or cold storage. */
export interface StorageTier {
  tier: string | null;
  storageClass: string | null;
}

/** Tables with a row for each body (`content_hash`) that was made from another (`hash`), and is kept while that one is. */
export type DerivedTables = readonly string[];

/**
 * SQL over a row of `contents`. A body is in use while a URL has it now, or while it is derived from another.
 * Only a body that is not in use is ever moved to cold storage, and only one that no version names is deleted.
 */
export const notInUse = (derived: DerivedTables): string =>
  [
    'contents.key IS NULL',
    ...derived.map((table) => `NOT EXISTS (SELECT 1 FROM ${table} n WHERE n.content_hash = contents.hash)`),
  ].join(' AND ');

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
  const rows = await tx.bulk<StoredBody & { oldFile: string; oldOffset: number }, { length: number }>(
    {
      columns: { id: 'bigint', file: 'text', offset: 'bigint', length: 'bigint', oldFile: 'text', oldOffset: 'bigint' },
      sql: `UPDATE contents SET file = r.file, start = r.offset, length = r.length FROM rows r
            WHERE contents.id = r.id AND contents.file = r.oldFile AND contents.start = r.oldOffset
              AND ${tier === null ? 'true' : notInUse(derived)} RETURNING contents.length`,
    },
    bodies.map(({ id, file, offset }, i) => ({
      id,
      oldFile: file,
      oldOffset: offset,
      ...(locations[i] as BlobLocation),
    })),
  );
  return rows.map(({ length }) => length);
}

/** Deletes the rows of those of these bodies that nothing uses, and of what was derived from them. Their bytes stay. */
export async function deleteUnusedBodies(
  tx: Transaction,
  hashes: readonly string[],
  derived: DerivedTables,
): Promise<{ file: string; length: number }[]> {
  if (hashes.length === 0) return [];
  const among = `hash IN (${hashes.map(() => '?')})`;
  // Read first, since a foreign key deletes these rows with their source.
  const derivedHashes: string[] = [];
  for (const table of derived) {
    const rows = await tx.all<{ hash: string }>(`SELECT content_hash AS hash FROM ${table} WHERE ${among}`, hashes);
    for (const { hash } of rows) derivedHashes.push(hash);
  }
  const deleted = await tx.all<{ file: string; length: number }>(
    `DELETE FROM contents WHERE ${among} AND ${notInUse(derived)}
       AND NOT EXISTS (SELECT 1 FROM versions v WHERE v.content_hash = contents.hash) RETURNING file, length`,
    hashes,
  );
  return deleted.length === 0 ? deleted : deleted.concat(await deleteUnusedBodies(tx, derivedHashes, derived));
}

/** Resolves to the file's new committed length, or to nothing if it has been deleted. */
export const endFileAtLastBody = (tx: Transaction, name: string): Promise<{ length: number } | undefined> =>
  tx.get(
    `UPDATE files SET length = (SELECT coalesce(max(c.start + c.length), 0) FROM contents c WHERE c.file = files.name)
     WHERE name = ? RETURNING length`,
    [name],
  );

export const markFileEmptied = (sql: Sql, name: string): Promise<number> =>
  sql.run('UPDATE files SET emptied_at = NOW_MS WHERE name = ? AND emptied_at IS NULL', [name]);

export const deleteFileRow = (sql: Sql, name: string): Promise<number> =>
  sql.run('DELETE FROM files WHERE name = ?', [name]);
