import type { Appended, BlobWriter, BodyRecord } from '../../blobs/contract.ts';
import { isNearDuplicate } from '../../parse/fingerprint/near-duplicate.ts';
import type { BodyLocation } from '../../store/frontier/contents.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { Worker } from '../worker/worker.ts';
import type { PendingResult, PendingWrites } from './commit-buffer.ts';

const versionOf = (result: PendingResult): NewVersion => result.version as NewVersion;

/** A body that an extension's row refers to. `location` is where this commit wrote it, if it had to. */
export interface RowBody {
  hash: string;
  record: BodyRecord;
  location: BodyLocation | null;
}

/** Each distinct one once. */
export function bodiesOfRows({ rows }: PendingWrites): RowBody[] {
  const records = rows.flatMap(({ type, row }) => type.bodyOf?.(row) ?? []);
  return [...new Map(records.map((record) => [record.hash, { hash: record.hash, record, location: null }])).values()];
}

function dropBody(result: PendingResult): void {
  const version = result.queued.contentHash ? 'remove' : 'keep';
  Object.assign(result, { version, body: null, reply: null, etag: null, lastModified: null });
}

/** Makes durable each body that the store lacks, once. It may be called again for the same results. */
export async function writeBodies(
  worker: Worker,
  writer: BlobWriter,
  results: readonly PendingResult[],
  rowBodies: readonly RowBody[],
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
  if (worker.rules.settings.nearDuplicates !== 'off') await markNearDuplicates(worker, firsts);
  for (const [first, ...rest] of groups) {
    if (first?.body !== null) continue;
    for (const copy of rest) {
      Object.assign(copy, { outcome: first.outcome, nearOriginal: first.nearOriginal });
      dropBody(copy);
    }
  }
  const toWrite = groups.filter(([first]) => first?.body);
  const versions = toWrite.map(([first]) => first?.body as BodyRecord);
  const others = await unwrittenOthers(worker, results, rowBodies, versions);
  if (versions.length === 0 && others.length === 0) return [];
  const records = [...versions, ...others];
  const { locations, files } = await writer.append(records);
  toWrite.forEach((group, i) => {
    for (const result of group) versionOf(result).location = locations[i] ?? null;
  });
  const referrers = [...results.flatMap((result) => (result.reply && versionOf(result).reply) || []), ...rowBodies];
  const written = new Map(referrers.length > 0 ? records.map(({ hash }, i) => [hash, locations[i]]) : []);
  for (const referrer of referrers) referrer.location ??= written.get(referrer.hash) ?? null;
  return files;
}

/** The distinct bodies that pages were rendered from or that rows refer to, and that neither the store nor `versions` has. */
async function unwrittenOthers(
  { frontier }: Worker,
  results: readonly PendingResult[],
  rowBodies: readonly RowBody[],
  versions: readonly BodyRecord[],
): Promise<BodyRecord[]> {
  const others = new Map<string, BodyRecord>();
  for (const { hash, record, location } of rowBodies) if (!location) others.set(hash, record);
  for (const result of results)
    if (result.reply && !versionOf(result).reply?.location) others.set(result.reply.hash, result.reply);
  if (others.size > 0) for (const { hash } of versions) others.delete(hash);
  if (others.size === 0) return [];
  const stored = await frontier.contents.storedHashes([...others.keys()]);
  return [...others.values()].filter(({ hash }) => !stored.has(hash));
}

/** Compares new bodies with the store's originals, and with earlier ones of the same batch. */
async function markNearDuplicates({ frontier, rules }: Worker, results: readonly PendingResult[]): Promise<void> {
  const found = await frontier.contents.nearCandidates(
    new Set(results.flatMap((each) => versionOf(each).near?.keys ?? [])),
  );
  const ending = new Set(results.map(({ queued }) => queued.key));
  const originals = new Map(found.filter(({ key }) => !ending.has(key)).map((each) => [each.nearKey, each]));
  for (const result of results) {
    const { near, hash } = versionOf(result);
    if (!near) continue;
    const { key, url } = result.queued;
    const { keys, sketch } = near;
    const original = keys
      .map((each) => originals.get(each))
      .find((each) => each && isNearDuplicate(each.sketch, sketch));
    if (original) {
      Object.assign(result, { outcome: 'near-duplicate', nearOriginal: original });
      if (rules.settings.nearDuplicates === 'drop') dropBody(result);
    } else for (const nearKey of keys) originals.set(nearKey, { nearKey, key, url, hash, sketch });
  }
}
