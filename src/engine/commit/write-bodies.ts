import type { Appended, BlobWriter, BodyRecord } from '../../blobs/contract.ts';
import { storedHashes } from '../../store/frontier/contents.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import type { PendingResult } from './commit-buffer.ts';
import { markNearDuplicates } from './mark-near-duplicates.ts';

const versionOf = (result: PendingResult): NewVersion => result.version as NewVersion;

/** Makes durable each body that the store lacks, once. It may be called again for the same results. */
export async function writeBodies(
  worker: WorkerState,
  writer: BlobWriter,
  results: readonly PendingResult[],
): Promise<Appended['files']> {
  const unplaced = results.filter((result) => result.body && !versionOf(result).place);
  const stored = await storedHashes(
    worker.db,
    unplaced.map((result) => versionOf(result).hash),
  );
  const copies = new Map<string, PendingResult[]>();
  for (const result of unplaced) {
    const { hash } = versionOf(result);
    const group = copies.get(hash);
    if (group) group.push(result);
    else if (!stored.has(hash)) copies.set(hash, [result]);
  }
  const groups = [...copies.values()];
  const firsts = groups.map((group) => group[0] as PendingResult);
  const { nearDuplicates } = worker.rules.settings;
  if (nearDuplicates !== 'off') await markNearDuplicates(worker.db, firsts, nearDuplicates);
  for (const [first, ...rest] of groups) {
    if (first?.body !== null) continue;
    const dropped = {
      outcome: first.outcome,
      nearOriginal: first.nearOriginal,
      body: null,
      etag: null,
      lastModified: null,
    };
    for (const copy of rest) Object.assign(copy, dropped, { version: copy.queued.contentHash ? 'remove' : 'keep' });
  }
  const kept = groups.filter(([first]) => first?.body);
  if (kept.length === 0) return [];
  const { locations, files } = await writer.append(kept.map(([first]) => first?.body as BodyRecord));
  kept.forEach((group, i) => {
    for (const result of group) versionOf(result).place = locations[i] ?? null;
  });
  return files;
}
