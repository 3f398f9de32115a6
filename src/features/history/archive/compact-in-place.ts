import { type BlobFile, bodiesIn } from './files.ts';
import type { Mover } from './mover.ts';
import type { ArchiveRun } from './run.ts';

/** The rest of the free space is for the database. */
const ROOM_SHARE = 1 / 3;

const END_AT_LAST_BODY = `UPDATE files
  SET length = (SELECT coalesce(max(c.start + c.length), 0) FROM contents c WHERE c.file = files.name)
  WHERE name = ? RETURNING length`;

/**
 * Rids a closed file of its garbage where there is no room for a copy of it. The last bodies are moved, the file is cut
 * short behind the rest, and so on, so it takes room for one batch only. Resolves to the bytes cut off.
 */
export async function compactInPlace(
  run: ArchiveRun,
  file: BlobFile,
  mover: Mover,
  freeBytes: () => number,
): Promise<number> {
  const store = await run.blobs(file.tier);
  const bodies = await bodiesIn(run.db, file);
  let { liveBytes } = file;
  for (;;) {
    const row = await run.commit((tx) => tx.get<{ length: number }>(END_AT_LAST_BODY, [file.name]));
    // Another run has deleted it.
    if (!row) return 0;
    await store.truncate(file.name, row.length);
    if (bodies.length === 0 || row.length <= liveBytes) return file.length - row.length;
    const room = freeBytes() * ROOM_SHARE;
    let taken = 0;
    for (let body = bodies.at(-1); body && (taken === 0 || taken + body.length <= room); body = bodies.at(-1)) {
      bodies.pop();
      taken += body.length;
      await mover.add(body);
    }
    liveBytes -= taken;
    await mover.flush();
  }
}
