import type { Mark } from '../../core/marks.ts';
import type { CrawlRecord } from '../../core/record.ts';

// biome-ignore format: a list
type Described = 'url' | 'contentType' | 'charset' | 'size' | 'title' | 'description' | 'language' | 'canonical' | 'data';

/** What a page was from `changedAt` until `endedAt`. */
export interface PageVersion extends Pick<CrawlRecord, Described> {
  /** Counts from 1, and is never used again. */
  version: number;
  current: boolean;
  changedAt: string;
  endedAt: string | null;
  endedBy: 'changed' | 'removed' | null;
  contentHash: string;
  /** The folder or `s3://` URL that `archive` moved its body to. */
  archivedIn: string | null;
}

/** A version's number, or a time at which it was current: a date (its end, in UTC), an ISO 8601 time, or an age. */
export type VersionChoice = number | string | Date;

export interface PageDiff {
  url: string;
  /** Null when no version before `to` is kept. There is then nothing to compare. */
  from: PageVersion | null;
  to: PageVersion;
  /** A unified diff of the visible text. It is empty when the text is the same. */
  diff: string;
  /** When the text is the same, what differs instead, in words such as `title`, `links` and `JSON-LD`. */
  otherChanges: string[];
  /** With the option `marks`: the words of `diff` that changed within their lines. */
  marks?: Mark[];
}

/** Ages are durations such as `30d`, and count from when a version was superseded. */
export interface ArchiveOptions {
  /** A folder or an `s3://` URL, for bodies that only superseded versions use. */
  to?: string;
  /** Move only those superseded longer ago than this. By default `30d`. */
  olderThan?: string | 0;
  /** The S3 storage class of what is moved, such as `GLACIER_IR`. */
  storageClass?: string;
  /** Delete versions and attempts that are older than this. */
  keep?: string | 0;
  /** How long an emptied file stays for those who are reading it. By default `2s`. */
  grace?: string | 0;
  dryRun?: boolean;
  signal?: AbortSignal;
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
