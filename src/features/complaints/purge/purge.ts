import { sleep } from '../../../core/clock.ts';
import { type CrawlContext, contributionOf } from '../../../feature-support/context.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import { hasLiveWorkers, RULES_REACH_WORKERS_MS } from '../../../store/control/operator.ts';
import type { Transaction } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import { blockedUrls, deleteVersions, hostsUnder, markSkipped } from '../../../store/maintenance/blocked-urls.ts';
import { forgetUrls } from '../../../store/maintenance/forget-urls.ts';
import { type BlockRule, describeBlock } from '../../../url/blocks.ts';
import { archiveDepsOf } from '../../history/index.ts';
import type { DependentUrls, RecordedUrls } from '../index.ts';
import type { Purged } from '../types.ts';
import { destroyObjectVersions, destroyPurgedBodies, notePurgedBodies, storageTiers } from './bodies.ts';

/** Two commits of a busy worker in a large store: one that is under way, and the one that the block causes. */
const COMMITS_END_MS = 2000;
const BATCH_URLS = 500;

export const dependentUrlsOf = ({ features }: CrawlContext): Promise<DependentUrls[]> =>
  Promise.all(features.flatMap((feature) => feature.dependentUrls?.() ?? []));

export async function recordedUrlsOf(context: CrawlContext, block: BlockRule): Promise<RecordedUrls> {
  return (
    (await contributionOf(context, 'recordedUrls')?.(await context.database(), block)) ?? { blocked: [], unused: [] }
  );
}

/** Removes the versions of the URLs that a block matches, and notes their bodies. Resolves to the number of URLs. */
export async function purgeVersions(context: CrawlContext, block: BlockRule): Promise<number> {
  const deps = await archiveDepsOf(context);
  const extensions = await Promise.all(context.features.map((feature) => feature.extension?.()));
  const dependents = await dependentUrlsOf(context);
  const onlyUsedByBlocked = `only pages under ${describeBlock(block)} used it`;

  async function purgeUrls(tx: Transaction, urls: readonly UrlKey[], reason: string, detail: string): Promise<number> {
    await markSkipped(tx, urls, reason, detail);
    let versions = await deleteVersions(tx, urls);
    for (const extension of extensions) {
      await extension?.purge?.(tx, urls);
      versions = versions.concat((await extension?.purgeBodies?.(tx, urls)) ?? []);
    }
    await notePurgedBodies(tx, versions, deps);
    return new Set(versions.map(({ key }) => key)).size;
  }

  async function purgeBatch(tx: Transaction, urls: readonly UrlKey[]): Promise<number> {
    // Read first, since purging a page deletes the record of what it used.
    const used = new Map<DependentUrls, UrlKey[]>();
    for (const each of dependents) used.set(each, await each.usedBy(tx, urls));
    let purged = await purgeUrls(tx, urls, 'blocked', describeBlock(block));
    for (const [each, candidates] of used) {
      const unused = await each.unused(tx, candidates, urls);
      purged += await purgeUrls(tx, unused, 'purged', onlyUsedByBlocked);
    }
    return purged;
  }

  let total = 0;
  async function inBatches(urls: UrlKey[], work: typeof purgeBatch): Promise<void> {
    for (let at = 0; at < urls.length; at += BATCH_URLS)
      total += await betweenCommits(deps.db, (tx) => work(tx, urls.slice(at, at + BATCH_URLS)));
  }
  const recorded = await recordedUrlsOf(context, block);
  // These go first, since a purge that is killed can find them again only through the URLs that use them.
  await inBatches(recorded.unused, (tx, urls) => purgeUrls(tx, urls, 'purged', onlyUsedByBlocked));
  for await (const batch of blockedUrls(deps.db, block, await hostsUnder(deps.db, block.pattern))) {
    const stored = batch.filter(({ version }) => version > 0);
    await inBatches(stored, purgeBatch);
  }
  await inBatches(recorded.blocked, purgeBatch);
  return total;
}

/** Removes what was stored of the URLs that a block, already in force, matches. */
export async function purge(context: CrawlContext, block: BlockRule, forget: boolean): Promise<Purged> {
  const deps = await archiveDepsOf(context);
  const { commitIntervalMs } = await context.blobs();
  const commitsMs = Math.max(COMMITS_END_MS, 2 * commitIntervalMs);
  // Workers drop responses that come after they have read the block, but commit those from before.
  if (await hasLiveWorkers(deps.db)) await sleep(context.clock, RULES_REACH_WORKERS_MS + commitsMs);
  const urls = await purgeVersions(context, block);
  const dependents = await dependentUrlsOf(context);
  async function onDelete(tx: Transaction, deleted: readonly UrlKey[]): Promise<void> {
    for (const each of dependents) await each.forget(tx, deleted);
  }
  const forgotten = forget ? await forgetUrls(deps.db, block, onDelete) : 0;
  // Read first, since a tier may lose its last file.
  const tiers = await storageTiers(deps.db);
  const { bodies, unreadable } = await destroyPurgedBodies(deps);
  const { objectVersions, remaining } = await destroyObjectVersions(deps, tiers, false);
  if (unreadable > 0) {
    remaining.push('Deleted bodies remain in files that also hold a damaged body. Run "verify", then purge again.');
  }
  return { purged: { urls, bodies }, forgotten, objectVersions, remaining };
}
