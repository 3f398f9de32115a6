import type { BlobStore } from '../blobs/contract.ts';
import type { Clock } from '../model/clock.ts';
import type { Hooks } from '../model/hooks.ts';
import type { Notify } from '../model/notice.ts';
import type { Settings } from '../model/settings.ts';
import type { Database } from '../store/database.ts';

/** What the parts of the library share. Everything is opened on first use, and closed with the crawl. */
export interface CrawlContext {
  /** The folder of a folder store, or null on PostgreSQL. */
  readonly folder: string | null;
  readonly clock: Clock;
  readonly notify: Notify;
  /** Settings given to `openCrawl`, secrets included. */
  readonly given: Partial<Settings>;
  /** Hooks given as functions. */
  readonly hooks: Hooks;
  /** Aborts when the crawl is closed. */
  readonly closing: AbortSignal;
  /** Whether the store exists. */
  exists(): Promise<boolean>;
  /** Throws `store-missing` unless the store exists or `create` is set. */
  database(options?: { create: boolean }): Promise<Database>;
  /** Defaults, then kept settings, then given ones. */
  settings(): Promise<Settings>;
  /** The crawl's own blob store, or the one at `tier` (a value of `files.tier`). */
  blobs(tier?: string | null): Promise<BlobStore>;
  /** `close` waits for this before it closes the store. */
  finishBeforeClose<T>(work: Promise<T>): Promise<T>;
  close(): Promise<void>;
}
