import type { Sql } from '../../../store/database.ts';
import type { ArchiveDeps } from '../../history/archive/plan.ts';

/** The crawl's own blob store, which is null, and each place of cold storage that it has files in. */
export async function locationsOfBodies(sql: Sql): Promise<(string | null)[]> {
  const rows = await sql.all<{ tier: string }>('SELECT DISTINCT tier FROM files WHERE tier IS NOT NULL');
  return [null, ...rows.map(({ tier }) => tier)];
}

/** Destroys what versioned buckets have kept of deleted files. What only may remain is a warning. */
export async function destroyObjectVersions(
  { db, blobs, notify }: ArchiveDeps,
  places: readonly (string | null)[],
  dryRun: boolean,
): Promise<{ objectVersions: number; remaining: string[] }> {
  const isNeeded = async (file: string): Promise<boolean> =>
    (await db.get('SELECT 1 AS found FROM contents WHERE file = ? LIMIT 1', [file])) !== undefined;
  let objectVersions = 0;
  const remaining: string[] = [];
  for (const place of places) {
    const { destroyed = 0, problem } = (await (await blobs(place)).destroyOldVersions?.({ isNeeded, dryRun })) ?? {};
    objectVersions += destroyed;
    if (problem?.isCertain && !dryRun) remaining.push(problem.message);
    else if (problem) notify({ level: 'warning', code: 'versions-unchecked', message: problem.message });
  }
  return { objectVersions, remaining };
}
