import { sleep } from '../../core/clock.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { hasLiveWorkers, RULES_REACH_WORKERS_MS } from '../../store/control/operator.ts';
import type { BlockRule } from '../../url/blocks.ts';
import { archiveDepsOf } from '../history/archive.ts';
import { countKnownUrls, forgetUrls } from './purge/forget.ts';
import { destroyObjectVersions, locationsOfBodies } from './purge/object-versions.ts';
import { purgeVersions } from './purge/purge.ts';
import { countPurge } from './purge/purge-count.ts';
import { destroyPurgedBodies } from './purge/purged-bodies.ts';
import type { Purged } from './types.ts';

/** Two commits of a busy worker in a large store: one that is under way, and the one that the block causes. */
const COMMITS_END_MS = 2000;

/** Removes what was stored of the URLs that a block, already in force, matches. */
export async function purge(context: CrawlContext, block: BlockRule, forget: boolean): Promise<Purged> {
  const db = await context.database();
  const { commitIntervalMs } = await context.blobs();
  const commitsMs = Math.max(COMMITS_END_MS, 2 * commitIntervalMs);
  // Workers drop answers that come after they have heard of the block, but commit those from before.
  if (await hasLiveWorkers(db)) await sleep(context.clock, RULES_REACH_WORKERS_MS + commitsMs);
  const urls = await purgeVersions(db, block);
  const forgotten = forget ? await forgetUrls(db, block) : 0;
  const parts = await archiveDepsOf(context);
  const places = await locationsOfBodies(db);
  const { bodies, unreadable } = await destroyPurgedBodies(parts);
  const { objectVersions, remaining } = await destroyObjectVersions(parts, places, false);
  if (unreadable > 0) {
    remaining.push('Deleted bodies remain in files that also hold a damaged body. Run "verify", then purge again.');
  }
  return { purged: { urls, bodies }, forgotten, objectVersions, remaining };
}

/** What `purge` would remove. It writes nothing. */
export async function previewPurge(context: CrawlContext, block: BlockRule, forget: boolean): Promise<Purged> {
  const db = await context.database();
  return {
    purged: await countPurge(db, block),
    forgotten: forget ? await countKnownUrls(db, block) : 0,
    ...(await destroyObjectVersions(await archiveDepsOf(context), await locationsOfBodies(db), true)),
  };
}
