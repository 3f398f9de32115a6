import type { SettingOptions } from '../../core/settings/settings.ts';
import type { CycleStatus } from '../../store/read/cycles.ts';
import type { ArchiveOptions } from '../history/index.ts';

export type { CycleStatus };

export interface RecrawlOptions {
  /** Take only URLs that are due a revisit, and read the sitemaps again for newer dates. */
  due?: boolean;
  /** The new cycle's label. The default is the crawl's `cycle` option, or else the next number. */
  cycle?: string;
  signal?: AbortSignal;
}

export interface RecrawlSummary {
  /** The cycle to work on. Null when nothing is due, or the named cycle is over. */
  cycle: string | null;
  /** Whether that cycle was there before. */
  resumed: boolean;
  /** When nothing is due: the time of the next revisit, if there is one. */
  nextDueAt: string | null;
}

export interface ScheduleOptions {
  /** Minute, hour, day, month and weekday, with seconds in front if there are six. */
  cron: string;
  /** The zone of `cron` and of `{date}`, such as `Europe/Berlin`. The default is UTC. */
  timeZone?: string;
  /** Seed files: paths or `s3://` URLs, in which `{date}` stands for the date of the run. */
  seeds?: string | readonly string[];
  /** Seeds for every cycle. */
  urls?: string | readonly string[];
  /** How long a late seed file is retried before its cycle fails. The default is `1h`. */
  seedWait?: string;
  /** Take all known URLs. */
  recrawl?: boolean;
  /** Take the known URLs that are due a revisit. */
  due?: boolean;
  /** Archive instead of crawling. */
  archive?: Omit<ArchiveOptions, 'signal' | 'dryRun'>;
  /** They hold for this schedule's cycles only. */
  settings?: SettingOptions;
}

export interface Schedule {
  name: string;
  cron: string;
  timeZone: string;
  seeds: string[];
  urls: string[];
  seedWait: string | null;
  recrawl: boolean;
  due: boolean;
  archive: NonNullable<ScheduleOptions['archive']> | null;
  /** As a user would write them, without secrets. */
  settings: Record<string, unknown>;
  nextAt: string | null;
  firedAt: string | null;
  /** The label of the cycle that it fired last. */
  lastCycle: string | null;
  /** Why a run failed or is being retried. The next success clears it. */
  lastError: string | null;
}

/** The part of a crawl that fetches pages again. */
export interface CyclesApi {
  /** Opens a cycle over the known URLs, or resumes an unfinished one. `work()` or `run()` then fetches them. */
  recrawl(options?: RecrawlOptions): Promise<RecrawlSummary>;
  /** The newest first, and 100 unless `limit` says otherwise. */
  cycles(options?: { limit?: number }): Promise<CycleStatus[]>;
  /** Any worker that is running fires it. Adding the very same schedule again changes nothing. */
  addSchedule(name: string, options: ScheduleOptions): Promise<Schedule>;
  schedules(): Promise<Schedule[]>;
  /** Its cycles that still wait go with it, and one that has begun goes on. */
  removeSchedule(name: string): Promise<void>;
}
