import type { BlobLocation } from '../../../blobs/contract.ts';
import type { StorageTier, StoredBody } from '../../../store/maintenance/bodies.ts';
import type { ArchiveDeps } from './run.ts';

const PAGE_ROWS = 200;

export interface BlobFile extends StorageTier {
  name: string;
  /** Committed bytes. */
  length: number;
  /** Those of them that belong to a body. */
  liveBytes: number;
  /** 1 while its owner may still add to it. */
  open: number;
}

/** SQL over a row `f` of `files`. A worker writes to one file at a time, and its names sort in order. `.` follows `-`. */
function isOpen(writerTables: readonly string[]): string {
  const hasOwner = ['workers', ...writerTables].map(
    (table) => `EXISTS (SELECT 1 FROM ${table} w WHERE w.id = f.owner)`,
  );
  return `EXISTS (SELECT 1 FROM archive_runs a WHERE a.id = f.owner AND a.revoked = 0)
    OR ((${hasOwner.join(' OR ')}) AND NOT EXISTS (SELECT 1 FROM files g WHERE g.name > f.name AND g.name < f.owner || '.'))`;
}

/** Every file, or those named. */
export async function* blobFiles(
  { db, writerTables }: ArchiveDeps,
  names?: Iterable<string>,
): AsyncGenerator<BlobFile> {
  const select = `SELECT name, length, tier, storage_class AS "storageClass",
      (SELECT coalesce(sum(c.length), 0) FROM contents c WHERE c.file = f.name) AS "liveBytes",
      CASE WHEN ${isOpen(writerTables)} THEN 1 ELSE 0 END AS open
    FROM files f`;
  if (names) {
    for (const name of names) yield* await db.all<BlobFile>(`${select} WHERE name = ?`, [name]);
    return;
  }
  for (let after: string | undefined = ''; after !== undefined; ) {
    const files: BlobFile[] = await db.all(`${select} WHERE name > ? ORDER BY name LIMIT ${PAGE_ROWS}`, [after]);
    yield* files;
    after = files[PAGE_ROWS - 1]?.name;
  }
}

/** The committed byte ranges that hold none of these bodies. No row can ever point into them again. */
export function gapsBetween(bodies: readonly StoredBody[], { name, length }: BlobFile): BlobLocation[] {
  const gaps: BlobLocation[] = [];
  let end = 0;
  for (const body of [...bodies, { offset: length, length: 0 }]) {
    if (body.offset > end) gaps.push({ file: name, offset: end, length: body.offset - end });
    end = body.offset + body.length;
  }
  return gaps;
}
