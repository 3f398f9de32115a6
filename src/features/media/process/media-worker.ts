import type { Notify } from '../../../core/notice.ts';
import { Notifier } from '../../../core/notifier.ts';
import { isKnownDead, newIdentity } from '../../../engine/worker/identity.ts';
import { sweepScratch } from '../download/spool.ts';
import { type JobEnd, type MediaJob, pendingStates, takeOverMedia } from '../tables/queue.ts';
import { MediaSession, type MediaSessionDeps } from './media-session.ts';

export interface MediaWorkerDeps extends MediaSessionDeps {
  notify: Notify;
  /** Whether files may still join the queue. */
  mayGetMore(): Promise<boolean>;
}

const IDLE_POLL_MS = 3000;
const BUSY_POLL_MS = 250;
const TAKEOVER_EVERY_MS = 5000;
/** An idle worker gives up its lease and its blob file, and then costs the store no heartbeat. */
const LEAVE_AFTER_MS = 30_000;
const LOOK_FOR_TOOLS_AFTER_MS = 60_000;

/** Works through the processing queue, beside any number of others. */
export class MediaWorker {
  readonly #notifier: Notifier;
  readonly #parts: MediaWorkerDeps;
  readonly #self = newIdentity(1);
  /** For each kind whose tool was found missing: what its files come to, and until when that is believed. */
  readonly #missing = new Map<MediaJob['kind'], { end: JobEnd; until: number }>();
  readonly #said = new Set<string>();
  #shift: MediaSession | null = null;
  #busyAt = 0;
  #takeoverAt = 0;
  #isRung = false;

  constructor(parts: MediaWorkerDeps) {
    this.#parts = parts;
    this.#notifier = new Notifier(parts.clock);
  }

  /** Call it when there may be something to do. */
  readonly wake = (): void => {
    this.#isRung = true;
    this.#notifier.notify();
  };

  /** Ends when it is stopped, or when no more files can come and all are done, dead or waiting. */
  async run(): Promise<void> {
    const { signal } = this.#parts;
    await sweepScratch(this.#self);
    signal.addEventListener('abort', this.wake);
    try {
      while (!signal.aborted && (await this.#turn()));
    } finally {
      signal.removeEventListener('abort', this.wake);
      await this.#leave();
    }
  }

  /** False when all is done. */
  async #turn(): Promise<boolean> {
    const { db, clock } = this.#parts;
    this.#isRung = false;
    // Asked first, so that a file that is committed in between is seen.
    const mayGetMore = await this.#parts.mayGetMore();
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
    if (!this.#isRung) await this.#notifier.wait(state || !mayGetMore ? BUSY_POLL_MS : IDLE_POLL_MS);
    return true;
  }

  async #processOne(state: 'queued' | 'waiting'): Promise<boolean> {
    const { clock } = this.#parts;
    if (this.#shift?.isOver) await this.#leave();
    this.#shift ??= new MediaSession(this.#parts);
    const job = await this.#shift.claim(state);
    if (!job) return false;
    const missing = this.#missing.get(job.kind);
    const isKnownMissing = missing !== undefined && missing.until > clock.monotonic();
    const end = isKnownMissing ? missing.end : await this.#shift.process(job);
    if (end) await this.#shift.finish(job, end);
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
    if (!this.#said.has(message)) this.#parts.notify({ level: 'warning', code, message });
    this.#said.add(message);
  }

  async #leave(): Promise<void> {
    const shift = this.#shift;
    this.#shift = null;
    await shift?.leave();
  }
}
