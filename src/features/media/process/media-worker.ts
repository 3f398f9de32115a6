import { Notifier } from '../../../core/notifier.ts';
import { isKnownDead, newIdentity } from '../../../engine/worker/identity.ts';
import { sweepScratch } from '../download/spool.ts';
import { type JobEnd, type MediaJob, pendingStates, takeOverMedia } from '../tables/queue.ts';
import { MediaSession } from './media-session.ts';
import type { MediaDeps } from './process-file.ts';

const IDLE_POLL_MS = 3000;
const BUSY_POLL_MS = 250;
const TAKEOVER_EVERY_MS = 5000;
/** An idle worker gives up its lease and its blob file, and then costs the store no heartbeat. */
const LEAVE_AFTER_MS = 30_000;
const LOOK_FOR_TOOLS_AFTER_MS = 60_000;

/** Works through the processing queue, beside any number of others. */
export class MediaWorker {
  readonly #notifier: Notifier;
  readonly #deps: MediaDeps;
  /** Whether files may still join the queue. */
  readonly #mayGetMore: () => Promise<boolean>;
  readonly #self = newIdentity(1);
  /** For each kind whose tool was found missing: the result to give its files, and when to look for the tool again. */
  readonly #missing = new Map<MediaJob['kind'], { end: JobEnd; until: number }>();
  readonly #warned = new Set<string>();
  #session: MediaSession | null = null;
  #busyAt = 0;
  #takeoverAt = 0;
  #isWoken = false;

  constructor(deps: MediaDeps, mayGetMore: () => Promise<boolean>) {
    this.#mayGetMore = mayGetMore;
    this.#deps = deps;
    this.#notifier = new Notifier(deps.clock);
  }

  /** Call it when there may be something to do. */
  readonly wake = (): void => {
    this.#isWoken = true;
    this.#notifier.notify();
  };

  /** Ends when it is stopped, or when no more files can come and all are done, dead or waiting. */
  async run(): Promise<void> {
    const { signal } = this.#deps;
    await sweepScratch();
    signal.addEventListener('abort', this.wake);
    try {
      while (!signal.aborted && (await this.#step()));
    } finally {
      signal.removeEventListener('abort', this.wake);
      await this.#leave();
    }
  }

  /** False when all is done. */
  async #step(): Promise<boolean> {
    const { db, clock } = this.#deps;
    this.#isWoken = false;
    // Asked first, so that a file that is committed in between is seen.
    const mayGetMore = await this.#mayGetMore();
    const { queued, processing, waiting } = await pendingStates(db);
    const now = clock.monotonic();
    const hasTools = [...this.#missing.values()].every(({ until }) => until <= now);
    if (queued + processing > 0 && now >= this.#takeoverAt) {
      await takeOverMedia(db, (peer) => isKnownDead(peer, this.#self));
      this.#takeoverAt = now + (queued ? TAKEOVER_EVERY_MS : BUSY_POLL_MS);
      if (!queued && (await pendingStates(db)).queued) return true;
    }
    const state = queued ? 'queued' : waiting && hasTools ? 'waiting' : null;
    if (state && (await this.#processOne(state))) return true;
    if (!state && !processing && !mayGetMore) return false;
    if (now - this.#busyAt > LEAVE_AFTER_MS) await this.#leave();
    if (!this.#isWoken) await this.#notifier.wait(state || !mayGetMore ? BUSY_POLL_MS : IDLE_POLL_MS);
    return true;
  }

  async #processOne(state: 'queued' | 'waiting'): Promise<boolean> {
    const { clock } = this.#deps;
    if (this.#session?.hasEnded) await this.#leave();
    this.#session ??= new MediaSession(this.#deps);
    const job = await this.#session.claim(state);
    if (!job) return false;
    const missing = this.#missing.get(job.kind);
    const isKnownMissing = missing !== undefined && missing.until > clock.monotonic();
    const end = isKnownMissing ? missing.end : await this.#session.process(job);
    if (end) await this.#session.finish(job, end);
    if (end?.state === 'waiting' && !isKnownMissing) {
      this.#missing.set(job.kind, { end, until: clock.monotonic() + LOOK_FOR_TOOLS_AFTER_MS });
      this.#warnOnce('media-waits', `${end.detail} The files are kept, and processing waits for a worker that has it.`);
    }
    if (end?.state === 'dead') this.#warnOnce('media-dead', 'Some media could not be processed. "dead list" says why.');
    this.#busyAt = clock.monotonic();
    // SQLite answers at once, so without this pause sockets and timers could starve.
    await new Promise(setImmediate);
    return true;
  }

  #warnOnce(code: string, message: string): void {
    if (!this.#warned.has(message)) this.#deps.notify({ level: 'warning', code, message });
    this.#warned.add(message);
  }

  async #leave(): Promise<void> {
    const session = this.#session;
    this.#session = null;
    await session?.leave();
  }
}
