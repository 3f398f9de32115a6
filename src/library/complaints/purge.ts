import { purgeVersions } from '../../jobs/complaints/purge.ts';
import { destroyPurgedBodies } from '../../jobs/complaints/purged-bodies.ts';
import { sleep } from '../../model/clock.ts';
import { hasLiveWorkers, RULES_REACH_WORKERS_MS } from '../../store/control/operator.ts';
import type { BlockRule } from '../../url/blocks.ts';
import type { CrawlContext } from '../context.ts';
import { archivePartsOf } from '../keeping/archive.ts';
import type { BlockResult } from './types.ts';

/** Removes what was stored of the URLs that a block, already in force, matches. */
export async function purge(context: CrawlContext, block: BlockRule): Promise<BlockResult['purged']> {
  const db = await context.database();
  const { commitIntervalMs } = await context.blobs();
  // Workers drop answers that come after they have heard of the block, but commit those from before.
  if (await hasLiveWorkers(db)) await sleep(context.clock, RULES_REACH_WORKERS_MS + 2 * commitIntervalMs);
  const urls = await purgeVersions(db, block);
  return { urls, bodies: await destroyPurgedBodies(await archivePartsOf(context)) };
}
