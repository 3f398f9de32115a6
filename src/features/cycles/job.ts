import { Notifier } from '../../core/notifier.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { BackgroundJob, WorkerRun } from '../../feature-support/background-job.ts';
import type { Contributions, CrawlContext } from '../../feature-support/context.ts';
import { enforceDeadline } from '../../store/cycles/deadline.ts';
import { enforceMaxRevisit } from '../../store/cycles/longest-revisit.ts';
import { chainDueCycle } from '../../store/cycles/recrawl.ts';
import type { Database } from '../../store/database.ts';
import { checkSecrets } from '../crawl/index.ts';
import { withScheduleSettings } from './settings.ts';
import { expectsCycle, readDueTimes, type ScheduledRunKind } from './tables/scheduled-runs.ts';
import { readSchedules } from './tables/schedules.ts';

const LONGEST_WAIT_MS = 2000;
const SHORTEST_WAIT_MS = 100;

/** Watches the clock for a worker: it closes a cycle at its deadline, fires schedules, and chains due cycles. */
class CycleJob implements BackgroundJob {
  readonly #context: CrawlContext;
  readonly #db: Database;
  readonly #run: WorkerRun;
  readonly #notifier: Notifier;
  readonly #failure = new AbortController();
  readonly #stop: AbortSignal;
  readonly #active = new Map<ScheduledRunKind, Promise<void>>();
  /** Once idle, a worker that ends when done fires no more schedules, or a frequent one would keep it running. */
  #mayFire = true;

  constructor(context: CrawlContext, db: Database, run: WorkerRun) {
    this.#context = context;
    this.#db = db;
    this.#run = run;
    this.#notifier = new Notifier(context.clock);
    this.#stop = AbortSignal.any([run.signal, run.fetchingEnded, this.#failure.signal]);
  }

  async run(): Promise<void> {
    const notify = (): void => this.#notifier.notify();
    const stopListening = this.#db.onWake(notify);
    this.#stop.addEventListener('abort', notify);
    while (!this.#stop.aborted) {
      const waitMs = await this.#startDueWork().catch((error: unknown) => this.#fail(error));
      if (!this.#stop.aborted) await this.#notifier.wait(waitMs ?? LONGEST_WAIT_MS);
    }
    stopListening();
    await Promise.all(this.#active.values());
    this.#failure.signal.throwIfAborted();
  }

  async onIdle(): Promise<boolean> {
    const { continuous, untilDone } = this.#run.options;
    if (!continuous && untilDone === false) return false;
    const { minRevisit, maxRevisit, maxWait } = await this.#context.settings();
    if (continuous) {
      await enforceMaxRevisit(this.#db, this.#context.clock, maxRevisit);
      return chainDueCycle(this.#db, minRevisit, this.#context.clock.now());
    }
    await this.#startDueWork();
    this.#mayFire = false;
    return this.#active.has('cycle') || expectsCycle(this.#db, maxWait);
  }

  /** An outage passes. Any other failure ends the run. */
  #fail(error: unknown): undefined {
    if (!isOutage(error)) this.#failure.abort(error);
  }

  /** Does or starts what is due, and resolves to how long nothing more will be. */
  async #startDueWork(): Promise<number> {
    const { clock } = this.#context;
    let dueTimes = await readDueTimes(this.#db);
    const nextRunInMs = (): number | null =>
      this.#mayFire && dueTimes.nextRunAt !== null ? dueTimes.nextRunAt - clock.now() : null;
    const isDue = (waitMs: number | null): boolean => waitMs !== null && waitMs <= 0;
    if (isDue(dueTimes.deadlineInMs)) await enforceDeadline(this.#db, clock, this.#stop);
    if (isDue(nextRunInMs())) {
      const { fireDueSchedules } = await import('./tables/fire.ts');
      await fireDueSchedules(this.#db, Math.floor(clock.now()));
      dueTimes = await readDueTimes(this.#db);
    }
    for (const kind of ['cycle', 'archive'] as const) if (isDue(dueTimes[kind])) this.#startScheduledRun(kind);
    const waits = [nextRunInMs(), dueTimes.deadlineInMs, dueTimes.cycle, dueTimes.archive].filter((ms) => ms !== null);
    return Math.max(SHORTEST_WAIT_MS, Math.min(LONGEST_WAIT_MS, ...waits));
  }

  #startScheduledRun(kind: ScheduledRunKind): void {
    if (this.#active.has(kind) || this.#stop.aborted) return;
    // Archiving needs no fetching, so it goes on after fetching has ended.
    const stop = kind === 'archive' ? AbortSignal.any([this.#run.signal, this.#failure.signal]) : this.#stop;
    const running = import('./scheduled-runs.ts')
      .then(({ doNextScheduledRun }) => doNextScheduledRun(this.#context, kind, stop))
      .catch((error: unknown) => this.#fail(error))
      .finally(() => this.#active.delete(kind));
    this.#active.set(kind, running);
  }
}

export const startJob: Required<Contributions>['job'] = async (context, run) => {
  const db = await context.database();
  for (const { settings } of await readSchedules(db)) {
    checkSecrets(await withScheduleSettings(context, settings).settings());
  }
  return new CycleJob(context, db, run);
};
