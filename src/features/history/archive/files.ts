import type { BlobLocation } from '../../../blobs/contract.ts';
import type { Sql } from '../../../store/database.ts';
import type { Body } from './mover.ts';
import type { StorageTier } from './plan.ts';

const PAGE_ROWS = 200;

export interface BlobFile extends StorageTier {
  name: string;
  /** Committed bytes. */
  length: number;
  /** Those of them that belong to a body. */
  liveBytes: number;
  /** 1 while its owner may still add to it. */
  open: number;
  emptiedAt: number | null;
}

// A worker writes to one file at a time, and its names sort in order. `.` is the character after `-`.
const IS_OPEN = `EXISTS (SELECT 1 FROM archive_runs a WHERE a.id = f.owner AND a.revoked = 0)
  OR ((EXISTS (SELECT 1 FROM workers w WHERE w.id = f.owner) OR EXISTS (SELECT 1 FROM media_workers w WHERE w.id = f.owner))
    AND NOT EXISTS (SELECT 1 FROM files g WHERE g.name > f.name AND g.name < f.owner || '.'))`;

const SELECT = `SELECT name, length, tier, storage_class AS "storageClass", emptied_at AS "emptiedAt",
    (SELECT coalesce(sum(c.length), 0) FROM contents c WHERE c.file = f.name) AS "liveBytes",
    CASE WHEN ${IS_OPEN} THEN 1 ELSE 0 END AS open
  FROM files f`;

/** Every file, or those named. */
export async function* blobFiles(sql: Sql, names?: Iterable<string>): AsyncGenerator<BlobFile> {
  if (names) {
    for (const name of names) yield* await sql.all<BlobFile>(`${SELECT} WHERE name = ?`, [name]);
    return;
  }
  for (let after: string | undefined = ''; after !== undefined; ) {
    const files: BlobFile[] = await sql.all(`${SELECT} WHERE name > ? ORDER BY name LIMIT ${PAGE_ROWS}`, [after]);
    yield* files;
    after = files[PAGE_ROWS - 1]?.name;
  }
}

/** In the order in which they lie. A file's size bounds their number. */
export const bodiesIn = (sql: Sql, { name, length }: BlobFile): Promise<Body[]> =>
  sql.all('SELECT id, file, start AS "offset", length FROM contents WHERE file = ? AND start < ? ORDER BY start', [
    name,
    length,
  ]);

/** The committed stretches that hold none of these bodies. Nothing can come to point into them. */
export function gapsBetween(bodies: readonly Body[], { name, length }: BlobFile): BlobLocation[] {
  const gaps: BlobLocation[] = [];
  let end = 0;
  for (const body of [...bodies, { offset: length, length: 0 }]) {
    if (body.offset > end) gaps.push({ file: name, offset: end, length: body.offset - end });
    end = body.offset + body.length;
  }
  return gaps;
}
