import type { Appended, BlobWriter, BodyRecord } from '../../blobs/contract.ts';
import { isNearDuplicate } from '../../parse/fingerprint/near-duplicate.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { Worker } from '../worker/worker.ts';
import type { PendingResult } from './commit-buffer.ts';

const versionOf = (result: PendingResult): NewVersion => result.version as NewVersion;

function dropBody(result: PendingResult): void {
  const version = result.queued.contentHash ? 'remove' : 'keep';
  Object.assign(result, { version, body: null, reply: null, etag: null, lastModified: null });
}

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
  if (worker.rules.settings.nearDuplicates !== 'off') await markNearDuplicates(worker, firsts);
  for (const [first, ...rest] of groups) {
    if (first?.body !== null) continue;
    for (const copy of rest) {
      Object.assign(copy, { outcome: first.outcome, nearOriginal: first.nearOriginal });
      dropBody(copy);
    }
  }
  const toWrite = groups.filter(([first]) => first?.body);
  const replies = await unwrittenReplies(worker, results);
  if (toWrite.length === 0 && replies.length === 0) return [];
  const { locations, files } = await writer.append([
    ...toWrite.map(([first]) => first?.body as BodyRecord),
    ...replies,
  ]);
  const ofReplies = new Map(replies.map(({ hash }, i) => [hash, locations[toWrite.length + i]]));
  for (const result of replies.length > 0 ? results : []) {
    const reply = result.reply && versionOf(result).reply;
    if (reply) reply.location ??= ofReplies.get(reply.hash) ?? null;
  }
  toWrite.forEach((group, i) => {
    for (const result of group) versionOf(result).location = locations[i] ?? null;
  });
  return files;
}

/** The distinct replies that pages were rendered from, and that the store lacks. */
async function unwrittenReplies({ frontier }: Worker, results: readonly PendingResult[]): Promise<BodyRecord[]> {
  const replies = new Map<string, BodyRecord>();
  for (const result of results)
    if (result.reply && !versionOf(result).reply?.location && !replies.has(result.reply.hash))
      replies.set(result.reply.hash, result.reply);
  if (replies.size === 0) return [];
  const stored = await frontier.contents.storedHashes([...replies.keys()]);
  return [...replies.values()].filter(({ hash }) => !stored.has(hash));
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
