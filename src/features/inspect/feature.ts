import type { Page } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf, pageOf } from '../../feature-support/pages.ts';
import type { Database } from '../../store/database.ts';
import { type Progress, readProgress } from '../../store/read/counts.ts';
import { recordByUrl, rowByUrl } from '../../store/read/records.ts';
import { type RecordFilter, selectedRecords, selectionOf } from '../../store/read/selection.ts';
import { hostnameOf, locatorOf } from '../../store/read/url-keys.ts';
import { type DeadLetter, deadMedia } from '../media/dead.ts';
import { requeueDeadMedia } from '../media/tables/queue.ts';
import { type SeedOutcome, seedOutcome } from './seed-outcomes.ts';
import { type Serving, serving } from './serving.ts';
import { readStatus, type Status } from './status.ts';
import type { Verification } from './verify.ts';
import { type Attempt, type Explanation, explain, type RejectionOf } from './why.ts';

export type { Attempt, DeadLetter, Explanation, Progress, RecordFilter, SeedOutcome, Status, Verification };

/** The part of a crawl that answers questions. None of it creates a store. */
export interface InspectApi extends Serving {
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
  /** URLs whose retries ran out, and then media whose processing failed. */
  deadLetters(filter?: Pick<RecordFilter, 'host' | 'cycle'>): AsyncGenerator<DeadLetter, void>;
  /** Queues dead letters again: all of them, a host's, or one URL. Resolves to their number. */
  retryDead(which?: { host?: string; url?: string }): Promise<number>;
  /** Checks that the body of every version, current or past, is there and matches its hash. */
  verify(options?: { signal?: AbortSignal }): Promise<Verification>;
  seedOutcomes(urls: readonly string[]): Promise<SeedOutcome[]>;
}

async function retryDeadMedia(db: Database, { host, url }: { host?: string; url?: string }): Promise<number> {
  let count = 0;
  for await (const letter of deadMedia(db, { host })) {
    if (url !== undefined && letter.url !== url) continue;
    await requeueDeadMedia(db, letter.contentHash as string);
    count++;
  }
  if (count > 0) db.wake();
  return count;
}

function api(context: CrawlContext): InspectApi {
  const rejectionOf: RejectionOf = async (url) => {
    const { applyRulesTo } = await import('./apply-rules.ts');
    return (await applyRulesTo(context, [url]))[0];
  };
  async function* records(filter: RecordFilter = {}): AsyncGenerator<Page, void> {
    const db = await context.database();
    const selection = await selectionOf(db, filter, context.clock.now());
    for await (const record of selectedRecords(db, selection)) yield pageOf(context, record);
  }
  return {
    ...serving(context),
    records,
    status: async ({ cycle } = {}) => readStatus(await context.database(), cycle, context.clock.now()),
    progress: async () => readProgress(await context.database()),
    why: async (url) => explain(await context.database(), url, rejectionOf),
    async *deadLetters({ host, cycle } = {}) {
      yield* records({ host, cycle, all: true, outcome: 'dead' });
      yield* deadMedia(await context.database(), { host, cycle });
    },
    async page(url) {
      const record = await recordByUrl(await context.database(), url);
      return record && pageOf(context, record);
    },
    async retryDead({ host, url } = {}) {
      const db = await context.database();
      const { requeueDead } = await import('../../store/frontier/requeue.ts');
      if (url === undefined) {
        const only = host === undefined ? {} : { host: (await locatorOf(db)).unitOf(hostnameOf(host)) };
        return (await retryDeadMedia(db, { host })) + (await requeueDead(db, only));
      }
      const row = await rowByUrl(db, url);
      if (!row) return 0;
      const files = row.kind === 'media' ? await retryDeadMedia(db, { url: row.url }) : 0;
      return files + (await requeueDead(db, { host: row.host, key: row.key }));
    },
    async verify({ signal } = {}) {
      const { verifyBodies } = await import('./verify.ts');
      return verifyBodies(await bodySourceOf(context), signal);
    },
    async seedOutcomes(urls) {
      const db = await context.database();
      const outcomes: SeedOutcome[] = [];
      for (const url of urls) outcomes.push(await seedOutcome(db, url, rejectionOf));
      return outcomes;
    },
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends InspectApi {}
}

export const inspect: Feature<InspectApi> = {
  api,
  commands: {
    status: () => import('./commands/status.ts'),
    why: () => import('./commands/why.ts'),
    show: () => import('./commands/show.ts'),
    dead: () => import('./commands/dead.ts'),
    verify: () => import('./commands/verify.ts'),
  },
  routes: () => import('./routes/crawl.ts'),
};
