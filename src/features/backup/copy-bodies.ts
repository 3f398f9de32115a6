import type { BlobLocation, BlobStore, BlobWriter } from '../../blobs/contract.ts';
import { codeOf } from '../../core/errors.ts';
import type { BulkStatement, Sql } from '../../store/database.ts';
import { blobFiles, bodiesIn } from '../history/archive/files.ts';

const OWNER = 'copy';
const BATCH_RECORDS = 5000;
const BATCH_BYTES = 64 * 1024 * 1024;

type Body = BlobLocation & { id: number };
type StorageTierOf = (tier: string) => Promise<BlobStore>;

/** What a backup or a copy holds. */
export interface Copied {
  urls: number;
  bodies: number;
  /** Files that `archive` had moved elsewhere, and that were not copied. Both stores refer to them. */
  archivedFiles: number;
}

const NEXT_BODIES = `SELECT id, file, start AS "offset", length FROM contents
  WHERE id > ? AND (SELECT tier FROM files WHERE name = contents.file) IS NULL ORDER BY id LIMIT ${BATCH_RECORDS}`;

const REPOINT: BulkStatement<Body> = {
  columns: { id: 'bigint', file: 'text', offset: 'bigint', length: 'bigint' },
  sql: 'UPDATE contents SET file = r.file, start = r.offset, length = r.length FROM rows r WHERE contents.id = r.id',
};

function firstBatch(bodies: readonly Body[]): readonly Body[] {
  let bytes = 0;
  const last = bodies.findIndex(({ length }) => {
    bytes += length;
    return bytes >= BATCH_BYTES;
  });
  return last < 0 ? bodies : bodies.slice(0, last + 1);
}

async function copyBatch(copy: Sql, from: BlobStore, writer: BlobWriter, batch: readonly Body[]): Promise<void> {
  const { locations, files } = await writer.copy(from, batch);
  await copy.bulk(
    REPOINT,
    batch.map(({ id }, i) => ({ id, ...(locations[i] as BlobLocation) })),
  );
  for (const { name, length } of files) {
    await copy.run(
      'INSERT INTO files (name, owner, length) VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET length = excluded.length',
      [name, OWNER, length],
    );
  }
}

/** Resolves to the number of bodies copied. A file that is out of reach, as in GLACIER, stays where it is. */
async function copyArchived(
  copy: Sql,
  storageTierOf: StorageTierOf,
  writer: BlobWriter,
  signal: AbortSignal,
): Promise<number> {
  let bodies = 0;
  for await (const file of blobFiles(copy)) {
    if (file.tier === null) continue;
    try {
      for (let left = await bodiesIn(copy, file); left.length > 0; ) {
        signal.throwIfAborted();
        const batch = firstBatch(left);
        await copyBatch(copy, await storageTierOf(file.tier), writer, batch);
        bodies += batch.length;
        left = left.slice(batch.length);
      }
      await copy.run('DELETE FROM files WHERE name = ?', [file.name]);
    } catch (error) {
      if (codeOf(error) !== 'body-unreadable') throw error;
    }
  }
  return bodies;
}

/**
 * Gives the new store `copy` bodies of its own. Its rows still point into `from`; afterwards they point into `to`.
 * Only records that a row refers to are read, so what a running worker is appending does not matter.
 * With `storageTierOf` it takes archived bodies too, so that archiving either store leaves the other whole.
 */
export async function copyBodies(
  copy: Sql,
  from: BlobStore,
  to: BlobStore,
  signal: AbortSignal,
  storageTierOf?: StorageTierOf,
): Promise<Copied> {
  const writer = to.openWriter(OWNER);
  let bodies = 0;
  await copy.run('DELETE FROM files WHERE tier IS NULL');
  try {
    for (let after = 0; ; ) {
      signal.throwIfAborted();
      const batch = firstBatch(await copy.all<Body>(NEXT_BODIES, [after]));
      if (batch.length === 0) break;
      await copyBatch(copy, from, writer, batch);
      bodies += batch.length;
      after = (batch.at(-1) as Body).id;
    }
    if (storageTierOf) bodies += await copyArchived(copy, storageTierOf, writer, signal);
  } finally {
    await writer.close();
  }
  return { bodies, ...(await countRest(copy)) };
}

async function countRest(copy: Sql): Promise<Omit<Copied, 'bodies'>> {
  return (await copy.get(
    `SELECT (SELECT coalesce(sum(latest), 0) FROM counts) AS urls,
            (SELECT count(*) FROM files WHERE tier IS NOT NULL) AS "archivedFiles"`,
  )) as Omit<Copied, 'bodies'>;
}
