import { fork } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { sleep } from '../../../core/clock.ts';
import { TreadlightError } from '../../../core/errors.ts';
import type { WorkResult } from '../../../engine/worker/work.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { measureWorkers } from '../../telemetry/index.ts';
import type { FromWorker, ToWorker } from './child.ts';
import type { WorkerPlan } from './run-worker.ts';

const ENTRY = new URL('../../../../dist/app/worker-process.js', import.meta.url);
/** The parent's other arguments may be a script to evaluate, or a debugger's port. */
const INHERITED = /^--(max-|cpu-prof|enable-source-maps|(no-)?use[-_]\w+[-_]ca$|tls-m(in|ax)-v|(tls|openssl)-[\w-]+=)/;
const RESTART_WAIT_MS = 250;
const OUTAGE_WAIT_MS = 1000;
/** Finding a URL that crashes workers takes about seven crashes. Only many more mean that no worker can run. */
const MAX_DEATHS = 30;
const DEATHS_WITHIN_MS = 120_000;
const MAX_NOTICES_REMEMBERED = 1000;

type Report = Extract<FromWorker, { notice: object } | { measured: object }>;
type Ending = Exclude<FromWorker, Report> | { died: string };

function runProcess(start: ToWorker, signal: AbortSignal, onReport: (report: Report) => void): Promise<Ending> {
  return new Promise((resolve, reject) => {
    const execArgv = process.execArgv.filter((argument) => INHERITED.test(argument));
    const child = fork(ENTRY, { execArgv, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    const send = (message: ToWorker): void => void child.send(message, () => {});
    const stop = (): void => send({ stop: true });
    let ending: Ending | undefined;
    child.on('message', (message: FromWorker) => {
      if ('notice' in message || 'measured' in message) onReport(message);
      else ending = message;
    });
    child.on('error', reject).on('close', (code, killedBy) => {
      signal.removeEventListener('abort', stop);
      resolve(ending ?? { died: killedBy ?? `exit code ${code}` });
    });
    signal.addEventListener('abort', stop);
    send(start);
  });
}

/** Runs `workers` processes that share one run's limits, and replaces any that dies. */
export async function runWorkerProcesses(context: CrawlContext, plan: WorkerPlan): Promise<WorkResult> {
  const { clock } = context;
  const failure = new AbortController();
  const signal = AbortSignal.any([plan.signal, failure.signal]);
  // Each process listens, and past ten Node would print a warning.
  setMaxListeners(0, signal);
  const measure = await measureWorkers(context);
  const start = {
    crawl: { ...context.options, clock: undefined, onNotice: undefined },
    options: { ...plan.options, signal: undefined },
    runId: plan.runId,
    isMeasured: measure !== null,
  };
  const seenNotices = new Set<string>();
  const onReport = (report: Report): void => {
    if ('measured' in report) return void measure?.(report.measured);
    const { notice } = report;
    if (seenNotices.size > MAX_NOTICES_REMEMBERED) seenNotices.clear();
    if (!seenNotices.has(notice.message)) context.notify(notice);
    seenNotices.add(notice.message);
  };
  let deaths: number[] = [];

  async function keepOneRunning(): Promise<WorkResult> {
    while (!signal.aborted) {
      const ending = await runProcess({ start }, signal, onReport);
      if ('result' in ending) return ending.result;
      if ('failure' in ending) {
        const { code, message } = ending.failure;
        if (code === 'store-unavailable' && !signal.aborted) {
          await sleep(clock, OUTAGE_WAIT_MS, signal);
          continue;
        }
        throw code ? new TreadlightError(code, message) : new Error(message);
      }
      deaths = [...deaths.filter((at) => at > clock.monotonic() - DEATHS_WITHIN_MS), clock.monotonic()];
      if (deaths.length > MAX_DEATHS) throw new Error(`Worker processes keep dying (${ending.died}). Nothing is lost.`);
      if (signal.aborted) break;
      context.notify({
        level: 'warning',
        code: 'worker-died',
        message: `A worker process died (${ending.died}). Another takes its place.`,
      });
      await sleep(clock, RESTART_WAIT_MS, signal);
    }
    return { ended: 'stopped', fetched: 0 };
  }

  const running = Array.from({ length: context.explicitSettings.workers ?? 1 }, () =>
    keepOneRunning().catch((error: unknown) => failure.abort(error)),
  );
  const results = (await Promise.all(running)).flatMap((result) => result ?? []);
  failure.signal.throwIfAborted();
  const ended = (['max-pages', 'done'] as const).find((end) => results.some((result) => result.ended === end));
  return {
    ended: signal.aborted ? 'stopped' : (ended ?? 'stopped'),
    fetched: results.reduce((sum, { fetched }) => sum + fetched, 0),
  };
}
