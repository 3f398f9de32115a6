import { codeOf, messageOf } from '../../core/errors.ts';
import { committedLength, forgetRevoked, listRevoked, type Peer, removeWorker } from '../../store/frontier/workers.ts';
import { isKnownDead } from './identity.ts';
import type { WorkerState } from './worker-state.ts';

/** Frees the hosts of dead workers, and resolves to the living ones. */
export async function takeOverDead(
  worker: WorkerState,
  peers: readonly Peer[],
  trustsExpiry: boolean,
): Promise<Peer[]> {
  const living: Peer[] = [];
  for (const peer of peers) {
    const isOther = peer.id !== worker.identity.id;
    const isDead = isOther && isKnownDead(peer, worker.identity);
    const removal = { onlyIfExpired: !isDead, crashed: true, delayMs: worker.rules.settings.delay };
    const isRemoved =
      (isDead || (isOther && peer.expired && trustsExpiry)) && (await removeWorker(worker.db, peer.id, removal));
    if (!isRemoved) living.push(peer);
  }
  return living;
}

/** Cuts the files of revoked workers back to what they committed. No living worker's file is touched. */
export async function truncateUncommitted({ db, deps }: WorkerState): Promise<void> {
  const revoked = await listRevoked(db);
  if (revoked.length === 0) return;
  const blobs = await deps.blobs();
  for (const owner of revoked) {
    try {
      for await (const file of blobs.list(`${owner}-`)) {
        const length = await committedLength(db, file.name);
        if (file.length > length) await blobs.truncate(file.name, length);
      }
    } catch (error) {
      // A worker may be allowed to write bodies and not to delete them, which is no reason to stop.
      if (codeOf(error) !== 'store-unusable') throw error;
      const message = `What a dead worker wrote and never committed stays, and does no harm. ${messageOf(error)}`;
      deps.notify({ level: 'warning', code: 'garbage-left', message });
    }
    await forgetRevoked(db, owner);
  }
}
