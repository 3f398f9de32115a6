import type { BlobStore } from '../blobs/contract.ts';
import type { Clock } from '../core/clock.ts';
import type { Hooks } from '../core/hooks.ts';
import type { Notify } from '../core/notice.ts';
import type { Settings } from '../core/settings/settings.ts';
import type { Extension } from '../engine/extension.ts';
import type { CrawlRules } from '../engine/rules/crawl-rules.ts';
import type { Database } from '../store/database.ts';
import type { BackgroundJob, WorkerRun } from './background-job.ts';
import type { Drivers } from './drivers.ts';
import type { CrawlOptions } from './options.ts';

/** What a feature gives to the rest. A feature that takes contributions of its own adds a member to this interface. */
export interface Contributions {
  /** Throws for settings that can work nowhere. It runs before they are stored, and so before any worker gets them. */
  checkSettings?(settings: Settings): Promise<void>;
  /** Throws if this machine lacks what a worker with these settings needs. It runs before a run changes anything. */
  checkWorker?(settings: Settings): Promise<void>;
  /** How it takes part in fetching, committing and purging. `run` is given when it is for a worker. */
  extension?(run?: WorkerRun): Promise<Extension>;
  /** Starts what it runs beside each worker. Null when this run has no use for that. */
  job?(context: CrawlContext, run: WorkerRun): Promise<BackgroundJob | null>;
}

/** What features share. Everything is opened on first use, and closed with the crawl. */
export interface CrawlContext {
  /** As they were passed to `openCrawl`. */
  readonly options: CrawlOptions;
  /** The folder of a folder store, or null on PostgreSQL. */
  readonly folder: string | null;
  readonly features: readonly Contributions[];
  readonly drivers: Drivers;
  readonly clock: Clock;
  readonly notify: Notify;
  /** Settings passed to `openCrawl`, secrets included. */
  readonly explicitSettings: Partial<Settings>;
  /** Hooks passed as functions. */
  readonly hooks: Hooks;
  /** Aborts when the crawl is closed. */
  readonly closing: AbortSignal;
  /** Whether the store exists. */
  exists(): Promise<boolean>;
  /** Throws `store-missing` unless the store exists or `create` is set. */
  database(options?: { create: boolean }): Promise<Database>;
  /** Defaults, then stored settings, then the latest cycle's own, then explicit ones that are not stored yet. */
  settings(): Promise<Settings>;
  /** Once set, the store's settings win over explicit ones, so that a later command can change them. */
  settingsAreStored: boolean;
  /** The current rules. Files are read again only when they have changed. */
  rules(): Promise<CrawlRules>;
  /** The crawl's own blob store, or the one at `tier` (a value of `files.tier`). */
  blobs(tier?: string | null): Promise<BlobStore>;
  /** A crawl with the same options in another folder, which is created when it is needed. The caller closes it. */
  inFolder(folder: string): CrawlContext;
  /** `close` waits for this before it closes the store. */
  finishBeforeClose<T>(work: Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** For a contribution that one feature at most makes. */
export const contributionOf = <Name extends keyof Contributions>(
  context: CrawlContext,
  name: Name,
): Contributions[Name] | undefined => context.features.find((feature) => feature[name])?.[name];
