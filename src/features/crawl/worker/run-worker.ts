import { once } from 'node:events';
import { isOutage, retryOnOutage } from '../../../core/retry-on-outage.ts';
import { fetchesPages } from '../../../core/settings/settings.ts';
import type { CrawlRules } from '../../../engine/rules/crawl-rules.ts';
import type { Guest, WorkerDeps, WorkerObserver } from '../../../engine/worker/deps.ts';
import { type WorkResult, work } from '../../../engine/worker/work.ts';
import type { BackgroundJob, WorkerRun } from '../../../feature-support/background-job.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { HttpTransport } from '../../../http/http-transport.ts';
import { completeCycle } from '../../../store/cycles/close-cycle.ts';
import { frontierOf } from '../../../store/frontier/frontier.ts';
import { prepareLatestCycle } from '../enter-cycle.ts';
import { checkSecrets } from '../stored-settings.ts';
import type { WorkOptions } from '../types.ts';

export interface WorkerPlan {
  runId: string;
  options: WorkOptions;
  signal: AbortSignal;
  observer?: WorkerObserver | undefined;
  guest?: Guest;
}

async function runEngine(
  context: CrawlContext,
  plan: WorkerPlan,
  run: WorkerRun,
  jobs: readonly BackgroundJob[],
): Promise<WorkResult> {
  const { clock, notify, blobs } = context;
  const { runId, signal } = plan;
  const db = await context.database();
  let hasContact = true;
  let hasWarned = false;
  // A schedule may bring its own contact, so only a request shows that there is none.
  const contactCheck: WorkerObserver = {
    requested() {
      if (hasContact || hasWarned) return;
      hasWarned = true;
      const message = 'No --contact is set, so site owners cannot reach you. Add --contact URL or --contact ADDRESS.';
      notify({ level: 'warning', code: 'no-contact', message });
    },
  };

  async function onFinished(): Promise<boolean> {
    if (await prepareLatestCycle(context, signal)) return true;
    await completeCycle(db);
    for (const job of jobs) if (await job.onIdle?.()) return true;
    return false;
  }
  async function loadRules(): Promise<CrawlRules> {
    const rules = await context.rules();
    checkSecrets(rules.settings);
    hasContact = rules.settings.contact.length > 0;
    return rules;
  }
  const extensions = await Promise.all(context.features.flatMap(({ extension }) => extension?.(run) ?? []));
  const cache = await context.drivers.openCache();
  const observers = [contactCheck, ...[plan, ...jobs].flatMap(({ observer }) => observer ?? [])];
  const deps: WorkerDeps = {
    frontier: frontierOf(db),
    sql: db,
    extensions,
    createTransport: (options) => new HttpTransport(options),
    blobs,
    cache,
    clock,
    notify,
    loadRules,
    observers,
    runId,
    guest: plan.guest,
  };
  return work(deps, { signal, untilDone: plan.options.untilDone ?? true, onFinished }).finally(() => cache.close());
}

/** One worker in this process: the engine, unless its role leaves that out, and the jobs beside it. */
export async function runWorker(context: CrawlContext, plan: WorkerPlan): Promise<WorkResult> {
  const { options } = plan;
  const { role } = await context.settings();
  const failure = new AbortController();
  const fetching = new AbortController();
  const signal = AbortSignal.any([plan.signal, failure.signal]);
  const run = { options, signal, fetchingEnded: fetching.signal, isGuest: plan.guest !== undefined };
  const started = await Promise.all(context.features.map(({ job }) => job?.(context, run) ?? null));
  const jobs = started.filter((job) => job !== null);
  const running = jobs.map((job) =>
    retryOnOutage(async () => job.run?.(), { clock: context.clock, giveUpSignal: signal }).catch((error: unknown) => {
      if (!isOutage(error)) failure.abort(error);
    }),
  );
  let result: WorkResult = { ended: 'done', fetched: 0 };
  try {
    if (fetchesPages(role)) result = await runEngine(context, { ...plan, signal }, run, jobs);
    else if (options.untilDone === false && !signal.aborted) await once(signal, 'abort');
  } catch (error) {
    failure.abort(error);
  }
  fetching.abort();
  await Promise.all(running);
  failure.signal.throwIfAborted();
  return signal.aborted ? { ...result, ended: 'stopped' } : result;
}
