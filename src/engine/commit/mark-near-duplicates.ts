import { isNearDuplicate, type NearFingerprint } from '../../parse/fingerprint/near-duplicate.ts';
import type { Sql } from '../../store/database.ts';
import { findNearCandidates, type NearCandidate } from '../../store/frontier/near-keys.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { PendingResult } from './commit-buffer.ts';

const versionOf = (result: PendingResult): NewVersion => result.version as NewVersion;

function originalOf(
  { keys, sketch }: NearFingerprint,
  originals: Map<number, NearCandidate>,
): NearCandidate | undefined {
  return keys.map((key) => originals.get(key)).find((each) => each && isNearDuplicate(each.sketch, sketch));
}

/** Compares new bodies with the store's originals, and with earlier ones of the same batch. */
export async function markNearDuplicates(
  sql: Sql,
  results: readonly PendingResult[],
  mode: 'mark' | 'drop',
): Promise<void> {
  const found = await findNearCandidates(sql, new Set(results.flatMap((each) => versionOf(each).near?.keys ?? [])));
  const ending = new Set(results.map(({ queued }) => queued.key));
  const originals = new Map(found.filter(({ key }) => !ending.has(key)).map((each) => [each.nearKey, each]));
  for (const result of results) markOne(result, originals, mode);
}

function markOne(result: PendingResult, originals: Map<number, NearCandidate>, mode: 'mark' | 'drop'): void {
  const { near, hash } = versionOf(result);
  if (!near) return;
  const { key, url, contentHash } = result.queued;
  const original = originalOf(near, originals);
  if (!original) {
    for (const nearKey of near.keys) originals.set(nearKey, { nearKey, key, url, hash, sketch: near.sketch });
    return;
  }
  result.outcome = 'near-duplicate';
  result.nearOriginal = original;
  if (mode === 'mark') return;
  Object.assign(result, { version: contentHash ? 'remove' : 'keep', body: null, etag: null, lastModified: null });
}
