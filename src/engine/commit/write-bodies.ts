import type { Appended, BlobWriter, BodyRecord } from '../../blobs/contract.ts';
import { isNearDuplicate, type NearFingerprint } from '../../parse/fingerprint/near-duplicate.ts';
import type { NearCandidate } from '../../store/frontier/near-keys.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { Worker } from '../worker/worker.ts';
import type { PendingResult } from './commit-buffer.ts';

const versionOf = (result: PendingResult): NewVersion => result.version as NewVersion;

/** Makes durable each body that the store lacks, once. It may be called again for the same results. */
export async function writeBodies(
  worker: Worker,
  writer: BlobWriter,
  results: readonly PendingResult[],
): Promise<Appended['files']> {
  const unwritten = results.filter((result) => result.body && !versionOf(result).location);
  const stored = await worker.frontier.contents.storedHashes(unwritten.map((result) => versionOf(result).hash));
  const copies = new Map<string, PendingResult[]>();
  for (const result of unwritten) {
    const { hash } = versionOf(result);
    const group = copies.get(hash);
    if (group) group.push(result);
    else if (!stored.has(hash)) copies.set(hash, [result]);
  }
  const groups = [...copies.values()];
  const firsts = groups.map((group) => group[0] as PendingResult);
  const { nearDuplicates } = worker.rules.settings;
  if (nearDuplicates !== 'off') await markNearDuplicates(worker, firsts, nearDuplicates);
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
  const toWrite = groups.filter(([first]) => first?.body);
  if (toWrite.length === 0) return [];
  const { locations, files } = await writer.append(toWrite.map(([first]) => first?.body as BodyRecord));
  toWrite.forEach((group, i) => {
    for (const result of group) versionOf(result).location = locations[i] ?? null;
  });
  return files;
}

function originalOf(
  { keys, sketch }: NearFingerprint,
  originals: Map<number, NearCandidate>,
): NearCandidate | undefined {
  return keys.map((key) => originals.get(key)).find((each) => each && isNearDuplicate(each.sketch, sketch));
}

/** Compares new bodies with the store's originals, and with earlier ones of the same batch. */
async function markNearDuplicates(
  { frontier }: Worker,
  results: readonly PendingResult[],
  mode: 'mark' | 'drop',
): Promise<void> {
  const found = await frontier.contents.nearCandidates(
    new Set(results.flatMap((each) => versionOf(each).near?.keys ?? [])),
  );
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
