import type { Appended, BlobLocation, BlobStore } from '../../blobs/contract.ts';
import type { Sql } from '../database.ts';
import { committedLength } from '../frontier/workers.ts';
import { namesFrom } from './catalog.ts';
import type { PrepareBatch } from './copy-tables.ts';
import type { Row } from './rows.ts';

const NOTE_FILE = `INSERT INTO files (name, owner, length) VALUES (?, ?, ?)
  ON CONFLICT (name) DO UPDATE SET length = excluded.length`;

/** Removes what an earlier run of a copy wrote and did not commit. */
export async function truncateCopiedFiles(target: Sql, blobs: BlobStore, owner: string): Promise<void> {
  for await (const { name, length } of blobs.list(`${owner}-`)) {
    const committed = await committedLength(target, name);
    if (committed < length) await blobs.truncate(name, committed);
  }
}

/**
 * Gives a copy bodies of its own: before a row of `contents` is written, `copy` makes its body durable in a file of
 * `owner`. Archived bodies stay where they are, and only their rows of `files` are copied.
 */
export function withOwnBodies(
  source: Sql,
  owner: string,
  copy: (locations: BlobLocation[]) => Promise<Appended>,
): PrepareBatch {
  return async (table, rows) => {
    if (table === 'files') return { rows: rows.filter(({ tier }) => tier !== null) };
    if (table !== 'contents' || rows.length === 0) return { rows };
    const names = [...new Set(rows.map(({ file }) => file as string))];
    const archived = `SELECT name FROM files WHERE tier IS NOT NULL AND name IN (${names.map(() => '?')})`;
    const staying = new Set(await namesFrom(source, archived, ...names));
    const moving = rows.filter(({ file }) => !staying.has(file as string));
    const { locations, files } = await copy(
      moving.map(({ file, start, length }) => ({ file, offset: start, length }) as BlobLocation),
    );
    for (const [i, { file, offset, length }] of locations.entries()) {
      Object.assign(moving[i] as Row, { file, start: offset, length });
    }
    async function write(tx: Sql): Promise<void> {
      for (const { name, length } of files) await tx.run(NOTE_FILE, [name, owner, length]);
    }
    return { rows, write };
  };
}
