import { purgeVersions } from '../../jobs/complaints/purge.ts';
import { destroyPurgedBodies } from '../../jobs/complaints/purged-bodies.ts';
import { sleep } from '../../model/clock.ts';
import { hasLiveWorkers, RULES_REACH_WORKERS_MS } from '../../store/control/operator.ts';
import type { BlockRule } from '../../url/blocks.ts';
import type { CrawlContext } from '../context.ts';
import { archivePartsOf } from '../keeping/archive.ts';
import type { BlockResult } from './types.ts';

/** Two commits of a busy worker in a large store: one that is under way, and the one that the block causes. */
const COMMITS_END_MS = 2000;

/** Removes what was stored of the URLs that a block, already in force, matches. */
export async function purge(context: CrawlContext, block: BlockRule): Promise<BlockResult['purged']> {
  const db = await context.database();
  const { commitIntervalMs } = await context.blobs();
  const commitsMs = Math.max(COMMITS_END_MS, 2 * commitIntervalMs);
  // Workers drop answers that come after they have heard of the block, but commit those from before.
  if (await hasLiveWorkers(db)) await sleep(context.clock, RULES_REACH_WORKERS_MS + commitsMs);
  const urls = await purgeVersions(db, block);
  return { urls, bodies: await destroyPurgedBodies(await archivePartsOf(context)) };
}
