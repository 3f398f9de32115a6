import type { BlobStore } from '../../../blobs/contract.ts';
import type { Clock } from '../../../core/clock.ts';
import type { Notify } from '../../../core/notice.ts';
import type { Database } from '../../../store/database.ts';

/** With less than this to spare, a disk counts as full. */
export const SCARCE_BYTES = 128 * 1024 * 1024;

/** What archiving works with. */
export interface ArchiveDeps {
  db: Database;
  blobs(tier: string | null): Promise<BlobStore>;
  clock: Clock;
  notify: Notify;
  signal: AbortSignal;
  /** The free space where the crawl's own bodies are, if that is a folder. */
  roomForBodies?: (() => number) | undefined;
  /** The same for the database of a folder store. */
  roomForDatabase?: (() => number) | undefined;
}

/** Rows may lie far apart, and each then writes several pages of SQLite's log. */
const LOG_BYTES_A_ROW = 32 * 1024;

/** How many rows one transaction may delete: `most`, or fewer on a full disk. */
export const batchRows = ({ roomForDatabase }: ArchiveDeps, most: number): number =>
  roomForDatabase ? Math.max(1, Math.min(most, Math.floor(roomForDatabase() / LOG_BYTES_A_ROW))) : most;

/** Where bodies are: the crawl's own blob store (a null tier), or cold storage. */
export interface StorageTier {
  tier: string | null;
  storageClass: string | null;
}

/** Options that have been checked. Ages are in milliseconds, and count from when a version was superseded. */
export interface ArchivePlan {
  move: (StorageTier & { tier: string; olderThanMs: number }) | null;
  keepMs: number | null;
  graceMs: number;
  dryRun: boolean;
}

export interface ArchiveSummary {
  /** If so, nothing was changed, and the figures say what would be. */
  dryRun: boolean;
  /** Moved to cold storage. */
  moved: { bodies: number; bytes: number };
  /** Deleted for good. */
  deleted: { versions: number; attempts: number; bodies: number; bytes: number };
  /** By how much the blob stores shrank, not counting the copies in cold storage. 0 in a dry run. */
  freedBytes: number;
  /** Bodies that could not be read, and stay where they are. */
  unreadable: number;
}
