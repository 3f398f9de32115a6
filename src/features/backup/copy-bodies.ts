import type { BlobStore } from '../../blobs/contract.ts';
import { codeOf } from '../../core/errors.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Sql } from '../../store/database.ts';
import { bodiesIn, deleteFileRow, repointBodies, type StoredBody } from '../../store/maintenance/bodies.ts';
import type { CopySummary } from './types.ts';

const OWNER = 'copy';
const BATCH_RECORDS = 5000;
const BATCH_BYTES = 64 * 1024 * 1024;

const NEXT_BODIES = `SELECT id, file, start AS "offset", length FROM contents
  WHERE id > ? AND (SELECT tier FROM files WHERE name = contents.file) IS NULL ORDER BY id LIMIT ${BATCH_RECORDS}`;

type ArchivedFile = { name: string; length: number; tier: string };
const ARCHIVED_FILES = 'SELECT name, length, tier FROM files WHERE tier IS NOT NULL ORDER BY name';

function firstBatch(bodies: readonly StoredBody[]): readonly StoredBody[] {
  let bytes = 0;
  const last = bodies.findIndex(({ length }) => {
    bytes += length;
    return bytes >= BATCH_BYTES;
  });
  return last < 0 ? bodies : bodies.slice(0, last + 1);
}

/**
 * Gives the backup `copy` bodies of its own: its rows point into the original's files, and afterwards into `to`.
 * Only records that a row refers to are read, so what a running worker is appending does not matter.
 * It takes those in cold storage too, so that archiving either store leaves the other whole.
 */
export async function copyBodies(context: CrawlContext, copy: Sql, to: BlobStore): Promise<Omit<CopySummary, 'to'>> {
  const writer = to.openWriter(OWNER);
  let copied = 0;

  async function copyBatch(fromTier: string | null, bodies: readonly StoredBody[]): Promise<void> {
    context.closing.throwIfAborted();
    const copies = await writer.copy(await context.blobs(fromTier), bodies);
    await repointBodies(copy, { ...copies, bodies, owner: OWNER, tier: null, storageClass: null }, []);
    copied += bodies.length;
  }

  /** A file that is out of reach, as in GLACIER, stays where it is. */
  async function copyArchivedFile(file: ArchivedFile): Promise<void> {
    try {
      const remaining = await bodiesIn(copy, file);
      while (remaining.length > 0) await copyBatch(file.tier, remaining.splice(0, firstBatch(remaining).length));
      await deleteFileRow(copy, file.name);
    } catch (error) {
      if (codeOf(error) !== 'body-unreadable') throw error;
    }
  }

  try {
    for (let after = 0; ; ) {
      const batch = firstBatch(await copy.all<StoredBody>(NEXT_BODIES, [after]));
      if (batch.length === 0) break;
      await copyBatch(null, batch);
      after = (batch.at(-1) as StoredBody).id;
    }
    for (const file of await copy.all<ArchivedFile>(ARCHIVED_FILES)) await copyArchivedFile(file);
  } finally {
    await writer.close();
  }
  return { bodies: copied, ...(await countCopied(copy)) };
}

const count = async (sql: Sql, query: string): Promise<number> => (await sql.get<{ n: number }>(query))?.n ?? 0;

export const countCopied = async (copy: Sql): Promise<Pick<CopySummary, 'urls' | 'archivedFiles'>> => ({
  urls: await count(copy, 'SELECT sum(latest) AS n FROM counts'),
  archivedFiles: await count(copy, 'SELECT count(*) AS n FROM files WHERE tier IS NOT NULL'),
});

/** Those that are not archived. */
export const countOwnBodies = (sql: Sql): Promise<number> =>
  count(sql, 'SELECT count(*) AS n FROM contents WHERE (SELECT tier FROM files WHERE name = contents.file) IS NULL');
