import type { CrawlRecord, Page } from '../model/record.ts';
import { type Progress, readProgress } from '../reports/counts.ts';
import { hostnameOf, locatorOf } from '../reports/places.ts';
import { recordByUrl, rowByUrl } from '../reports/records.ts';
import { type SeedOutcome, seedOutcome } from '../reports/seed-outcomes.ts';
import { type RecordFilter, selectedRecords, selectionOf } from '../reports/selection.ts';
import { readStatus, type Status } from '../reports/status.ts';
import type { Verification } from '../reports/verify.ts';
import { type Attempt, type Explanation, explain, type Judge } from '../reports/why.ts';
import type { CrawlContext } from './context.ts';
import { bodySourceOf, pageOf } from './reporting-pages.ts';

export type { Attempt, Explanation, Progress, RecordFilter, SeedOutcome, Status, Verification };

/** The part of a crawl that answers questions. None of it creates a store. */
export interface Reporting {
  /** Its time does not grow with the crawl. With `cycle`, the counts are that cycle's. */
  status(options?: { cycle?: string }): Promise<Status>;
  /** Cheap enough to call several times a second. */
  progress(): Promise<Progress>;
  /** How a URL was found, every attempt, and the rule that decided. It works for unknown URLs too. */
  why(url: string): Promise<Explanation>;
  /** Null for a URL that has no record. */
  page(url: string): Promise<Page | null>;
  /** Streams records, grouped by host. */
  records(filter?: RecordFilter): AsyncGenerator<Page, void>;
  deadLetters(filter?: Pick<RecordFilter, 'host' | 'cycle'>): AsyncGenerator<CrawlRecord, void>;
  /** Queues dead letters again: all of them, a host's, or one URL. Resolves to their number. */
  retryDead(which?: { host?: string; url?: string }): Promise<number>;
  /** Checks that the body of every version, current or past, is there and matches its hash. */
  verify(options?: { signal?: AbortSignal }): Promise<Verification>;
  seedOutcomes(urls: readonly string[]): Promise<SeedOutcome[]>;
}

export function reporting(context: CrawlContext): Reporting {
  const judge: Judge = async (url) => {
    const { judgeUrls } = await import('./judge-urls.ts');
    return (await judgeUrls(context, [url]))[0];
  };
  async function* records(filter: RecordFilter = {}): AsyncGenerator<Page, void> {
    const db = await context.database();
    const selection = await selectionOf(db, filter, context.clock.now());
    for await (const record of selectedRecords(db, selection)) yield pageOf(context, record);
  }
  return {
    records,
    status: async ({ cycle } = {}) => readStatus(await context.database(), cycle, context.clock.now()),
    progress: async () => readProgress(await context.database()),
    why: async (url) => explain(await context.database(), url, judge),
    deadLetters: ({ host, cycle } = {}) => records({ host, cycle, all: true, outcome: 'dead' }),
    async page(url) {
      const record = await recordByUrl(await context.database(), url);
      return record && pageOf(context, record);
    },
    async retryDead({ host, url } = {}) {
      const db = await context.database();
      const { requeueDead } = await import('../store/frontier/requeue.ts');
      if (url === undefined) {
        return requeueDead(db, host === undefined ? {} : { host: (await locatorOf(db)).unitOf(hostnameOf(host)) });
      }
      const row = await rowByUrl(db, url);
      return row ? requeueDead(db, { host: row.host, key: row.key }) : 0;
    },
    async verify({ signal } = {}) {
      const { verifyBodies } = await import('../reports/verify.ts');
      return verifyBodies(await bodySourceOf(context), signal);
    },
    async seedOutcomes(urls) {
      const db = await context.database();
      const outcomes: SeedOutcome[] = [];
      for (const url of urls) outcomes.push(await seedOutcome(db, url, judge));
      return outcomes;
    },
  };
}
