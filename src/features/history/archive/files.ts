import type { BlobLocation } from '../../../blobs/contract.ts';
import { waitForDataNodes } from '../../../store/citus.ts';
import type { BulkStatement } from '../../../store/database.ts';
import type { StorageTier, StoredBody } from '../../../store/maintenance/bodies.ts';
import type { ArchiveDeps } from './run.ts';

const PAGE_ROWS = 200;

export interface BlobFile extends StorageTier {
  name: string;
  /** Committed bytes. */
  length: number;
  /** Those of them that belong to a body. */
  liveBytes: number;
  /** Whether its owner may still add to it. */
  open: boolean;
}

type Named = { name: string };
type OwnedFile = Named & { owner: string };
type FileRow = Omit<BlobFile, 'liveBytes' | 'open'> & OwnedFile;

const FILES: BulkStatement<Named> = {
  columns: { name: 'text' },
  shardBy: 'name',
  sql: `SELECT f.name, f.owner, f.length, f.tier, f.storage_class AS "storageClass" FROM rows r, files f
        WHERE f.name = r.name`,
};

const LIVE_BYTES: BulkStatement<FileRow> = {
  columns: { name: 'text', length: 'bigint' },
  sql: `SELECT c.file, CAST(sum(c.length) AS BIGINT) AS bytes FROM rows r, contents c
        WHERE c.file = r.name AND c.start < r.length GROUP BY c.file`,
};

/** A worker writes to one file at a time, and its names sort in order. `.` follows `-`. */
const LATEST_FILE = 'SELECT name FROM files WHERE name > ? AND name < ? ORDER BY name DESC LIMIT 1';

/** The names of those that may still grow. */
async function openAmong({ db, writerTables }: ArchiveDeps, files: readonly OwnedFile[]): Promise<Set<string>> {
  const owners = new Set(files.map(({ owner }) => owner));
  const open = new Set<string>();
  for (const { id } of await db.all<{ id: string }>('SELECT id FROM archive_runs WHERE revoked = 0')) {
    for (const { name, owner } of files) if (owner === id) open.add(name);
  }
  for (const table of ['workers', ...writerTables]) {
    for (const { id } of await db.all<{ id: string }>(`SELECT id FROM ${table}`)) {
      const latest = owners.has(id) ? await db.get<Named>(LATEST_FILE, [`${id}-`, `${id}.`]) : undefined;
      if (latest) open.add(latest.name);
    }
  }
  return open;
}

/**
 * No snapshot covers these reads, so their order matters. A length is final only if it was read after its file was
 * found closed, and a byte is garbage only if the bodies were read after a length that covers it.
 */
async function describe(deps: ArchiveDeps, files: readonly OwnedFile[]): Promise<BlobFile[]> {
  const { db } = deps;
  if (files.length === 0) return [];
  const open = await openAmong(deps, files);
  await waitForDataNodes(db);
  const rows = await db.bulk<Named, FileRow>(FILES, files);
  await waitForDataNodes(db);
  const sums = await db.bulk<FileRow, { file: string; bytes: number }>(LIVE_BYTES, rows);
  const liveBytes = new Map(sums.map(({ file, bytes }) => [file, bytes]));
  return rows.map((row) => ({ ...row, liveBytes: liveBytes.get(row.name) ?? 0, open: open.has(row.name) }));
}

/** Every file, or those named. */
export async function* blobFiles(deps: ArchiveDeps, names?: Iterable<string>): AsyncGenerator<BlobFile> {
  const { db } = deps;
  if (names) {
    const left = Array.from(names, (name) => ({ name }));
    while (left.length > 0)
      yield* await describe(deps, await db.bulk<Named, FileRow>(FILES, left.splice(0, PAGE_ROWS)));
    return;
  }
  const next = `SELECT name, owner FROM files WHERE name > ? ORDER BY name LIMIT ${PAGE_ROWS}`;
  for (let after: string | undefined = ''; after !== undefined; ) {
    const files: OwnedFile[] = await db.all(next, [after]);
    yield* await describe(deps, files);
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
