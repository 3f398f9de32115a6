import type { BlobStore } from '../../blobs/contract.ts';
import type { Worker } from './worker.ts';

/** A host that waits for a commit gets it early, but commits may take only about a fifth of the time. */
const EARLY_COMMIT_SPACING = 4;
/** In a large store a commit's cost is the index pages that it rewrites, and a larger commit shares more of them. */
const BUSY_COMMIT_SPACING = 5;
const LONGEST_BUSY_WAIT_MS = 1500;
/** Longer than any delay that a host stays leased through, so that its next page has time to come. */
const LONE_BODY_WAIT_MS = 15_000;

/** Where each commit makes an object, as on S3, a single body waits for another, unless that would hold something up. */
function hasLoneBody({ commitBuffer, state }: Worker, blobs: BlobStore): boolean {
  if (blobs.erase || state.hostsWaitingForCommit > 0 || state.paused || Number.isFinite(commitBuffer.wantedBy))
    return false;
  return commitBuffer.entries.results.filter(({ body }) => body).length === 1;
}

/** When the next commit is due, on the monotonic clock. */
export function nextCommitAt(worker: Worker, blobs: BlobStore, last: { at: number; tookMs: number }): number {
  const { commitBuffer, hosts } = worker;
  const { hostsWaitingForCommit, saturated, stopping } = worker.state;
  const usual = last.at + blobs.commitIntervalMs;
  if (commitBuffer.isUrgent) return 0;
  if (hostsWaitingForCommit >= hosts.size || stopping) return Math.min(usual, commitBuffer.wantedBy);
  if (saturated) return Math.max(usual, last.at + Math.min(LONGEST_BUSY_WAIT_MS, BUSY_COMMIT_SPACING * last.tookMs));
  if (hasLoneBody(worker, blobs)) return last.at + LONE_BODY_WAIT_MS;
  const spacing = Math.max(blobs.commitIntervalMs / 50, EARLY_COMMIT_SPACING * last.tookMs);
  return Math.min(usual, Math.max(commitBuffer.wantedBy, last.at + spacing));
}
