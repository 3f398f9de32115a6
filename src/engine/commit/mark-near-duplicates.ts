import { isNearDuplicate } from '../../content/near-duplicate.ts';
import type { Sql } from '../../store/database.ts';
import { findNearCandidates, type NearCandidate } from '../../store/frontier/near-keys.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { Finished } from './ledger.ts';

/** Compares new bodies with the store's originals, and with earlier ones of the same batch. */
export async function markNearDuplicates(sql: Sql, results: readonly Finished[], mode: 'mark' | 'drop'): Promise<void> {
  const printOf = ({ version }: Finished): NewVersion['near'] => (typeof version === 'object' ? version.near : null);
  const found = await findNearCandidates(sql, new Set(results.flatMap((result) => printOf(result)?.keys ?? [])));
  const ending = new Set(results.map(({ queued }) => queued.key));
  const originals = new Map<number, NearCandidate>(
    found.filter(({ key }) => !ending.has(key)).map((each) => [each.nearKey, each]),
  );
  for (const result of results) {
    const print = printOf(result);
    if (!print) continue;
    const { key, url, contentHash } = result.queued;
    const original = print.keys
      .map((each) => originals.get(each))
      .find((each) => each && isNearDuplicate(each.sketch, print.sketch));
    if (!original) {
      for (const nearKey of print.keys) originals.set(nearKey, { nearKey, key, url, sketch: print.sketch });
      continue;
    }
    result.outcome = 'near-duplicate';
    result.nearOriginal = { key: original.key, url: original.url };
    if (mode === 'drop')
      Object.assign(result, { version: contentHash ? 'remove' : 'keep', body: null, etag: null, lastModified: null });
  }
}
