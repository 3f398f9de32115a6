import type { Outcome } from '../../core/record.ts';
import type { NearFingerprint } from '../../parse/fingerprint/near-duplicate.ts';
import type { BodyLocation } from './contents.ts';
import type { QueuedUrl } from './read-queue.ts';

export interface NewVersion {
  hash: string;
  textHash: string | null;
  contentType: string | null;
  charset: string | null;
  size: number;
  title: string | null;
  description: string | null;
  language: string | null;
  canonical: string | null;
  /** JSON from the `extract` hook. */
  data: string | null;
  near: NearFingerprint | null;
  /** Where its body was written. Null when the store already has it. */
  location: BodyLocation | null;
  /** The reply that it was rendered from. */
  reply?: { hash: string; location: BodyLocation | null };
}

/** The result of one visit to a queued URL. */
export interface VisitResult {
  queued: QueuedUrl;
  /** `stored` becomes `duplicate` at the commit, if another URL has the same body. */
  outcome: Outcome;
  reason: string | null;
  detail: string | null;
  status: number | null;
  /** Null when no request was made. */
  fetchedAt: number | null;
  attempts: number;
  redirectTo: string | null;
  /** Null when it leaves the queue. */
  queuePosition: number | null;
  misses: number;
  revisitState: string | null;
  nextVisitAt: number | null;
  etag: string | null;
  lastModified: string | null;
  /** Replaces the text hash of a version that is kept. Null leaves it. */
  textHash: string | null;
  /** What becomes of its current version. */
  version: NewVersion | 'keep' | 'remove';
  nearOriginal: { key: string; url: string; hash: string } | null;
  /** What the page loaded as it was rendered: `LoadNote`s in JSON. */
  loads: string | null;
  /** What the site refuses for this URL: `StoredSignals` in JSON. */
  signals: string | null;
}

/** One request. */
export interface Attempt {
  host: string;
  /** Null for a request that has no row, such as robots.txt. */
  key: string | null;
  url: string;
  cycle: number;
  startedAt: number;
  durationMs: number;
  sent: number;
  status: number | null;
  error: string | null;
  bytes: number;
}
