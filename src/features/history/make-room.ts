import { isKnownDead, newIdentity } from '../../engine/worker/identity.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { freeBytes, releaseReserve } from '../../store/drivers/sqlite/reserve.ts';
import { listWorkers, removeWorker } from '../../store/frontier/workers.ts';
import { SCARCE_BYTES } from './archive/plan.ts';

/** Lets `archive` work in a folder store whose disk is full, or nearly so. */
export async function makeRoom(context: CrawlContext): Promise<void> {
  const { folder } = context;
  if (folder === null || freeBytes(folder) >= SCARCE_BYTES) return;
  releaseReserve(folder);
  // A worker that died of the full disk could not sign off, so its last file still counts as growing.
  const [db, { delay }, self] = [await context.database(), await context.settings(), newIdentity(0)];
  for (const peer of await listWorkers(db)) {
    const isDead = isKnownDead(peer, self);
    if (isDead || peer.expired)
      await removeWorker(db, peer.id, { onlyIfExpired: !isDead, crashed: false, delayMs: delay });
  }
}
