import { invalidUsage } from '../../core/errors.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { FLAG } from '../../policy/candidate.ts';
import { readControl } from '../../store/control/control.ts';
import { resumeHosts } from '../../store/frontier/requeue.ts';
import { readRobots } from '../../store/frontier/robots.ts';
import { recordsOf } from '../../store/read/records.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { hostOf } from '../../url/host.ts';
import { deferralOf, delayReader, hasWorkers, pauseOf, readHostRow, readyAtOf } from '../inspect/index.ts';
import { candidatesOf, enqueueAtFront, targetOf, waitForEnd } from './enqueue.ts';
import { seed } from './seeds/seeding.ts';
import type { FetchNowOptions, FetchNowResult } from './types.ts';

const DEFAULT_WAIT_MS = 30_000;

/** When a URL that is queued or deferred can next be asked for, if that is still to come. */
async function notBeforeOf(context: CrawlContext, { host, outcome }: UrlRow): Promise<string | null> {
  const row = ['queued', 'deferred'].includes(outcome) && (await readHostRow(await context.database(), host));
  if (!row) return null;
  const readyAt = readyAtOf(row, (await delayReader(context))(host, row));
  const at = Math.max(readyAt, (outcome === 'deferred' ? row.retryAt : row.dueAt) ?? 0);
  return at > row.now ? isoTime(at) : null;
}

export async function fetchNow(context: CrawlContext, url: string, options: FetchNowOptions): Promise<FetchNowResult> {
  if (options.alone && options.seed)
    throw invalidUsage('A seed brings its whole site into scope. Give seed or alone, not both.');
  const settings = await context.settings();
  const target = targetOf(settings, url);
  const db = await context.database();
  if ((await readControl(db)).paused) return { state: 'paused' };
  if (!(await hasWorkers(db))) return { state: 'no-worker' };
  const host = await readHostRow(db, hostOf(target.hostname, settings.politeBy));
  const pause = host && pauseOf(host);
  if (pause && options.refuseDuringPause) return { state: 'rejected', ...pause, until: isoTime(pause.until) as string };
  if (options.seed) await seed(context, [target.url]);
  const flags = FLAG.demanded | (options.alone ? FLAG.alone : 0);
  const rejection = (await candidatesOf(db, await context.rules(), [target], 1, flags))[0]?.rejection;
  if (rejection) return { state: 'rejected', reason: rejection.reason, detail: rejection.detail };
  if (host && !pause && deferralOf(host, target.origin)) await resumeHosts(db, [host.host]);
  await enqueueAtFront(context, [target], flags);

  const signal = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const giveUpAt = context.clock.monotonic() + (options.waitMs ?? DEFAULT_WAIT_MS);
  const { row, isWaiting } = await waitForEnd(context, target, { flags, giveUpAt, signal });
  const notBefore = await notBeforeOf(context, row);
  const robots = row.reason === 'robots' ? await readRobots(db, new URL(row.url).origin) : null;
  return {
    state: isWaiting ? 'waiting' : 'done',
    record: (await recordsOf(db, [row]))[0] as CrawlRecord,
    detail: row.detail,
    ...((row.key !== target.key || row.outcome === 'redirect') && { redirected: true }),
    ...(notBefore !== null && { notBefore }),
    ...(robots && { robotsFetchedAt: isoTime(robots.fetchedAt) as string }),
  };
}
