import type { BlobWriter } from '../../../blobs/contract.ts';
import { sleep } from '../../../core/clock.ts';
import { codeOf, messageOf, TreadlightError } from '../../../core/errors.ts';
import { isOutage } from '../../../core/retry-on-outage.ts';
import { storableText } from '../../../core/text.ts';
import { newIdentity } from '../../../engine/worker/identity.ts';
import type { Database } from '../../../store/database.ts';
import { LEASE_MS } from '../../../store/frontier/workers.ts';
import { makeScratch, removeScratch } from '../download/spool.ts';
import {
  claimMedia,
  endMediaJob,
  type JobEnd,
  joinMedia,
  leaveMedia,
  type MediaJob,
  renewMedia,
} from '../tables/queue.ts';
import { fetchOriginal, type ProcessDeps, storeRenditions } from './process-file.ts';
import { Renderer } from './renderer.ts';
import { BadMediaError } from './rendition.ts';

export type MediaSessionDeps = ProcessDeps & { db: Database };

const OUTAGE_WAIT_MS = 1000;

/** What a failure means for the file. One that is the machine's fault is thrown, and ends the run. */
function endOf(error: unknown): JobEnd {
  const detail = storableText(messageOf(error), 300);
  if (error instanceof BadMediaError) return { state: 'dead', reason: error.reason, detail };
  if (codeOf(error) === 'body-unreadable') return { state: 'dead', reason: 'unreadable', detail };
  if (codeOf(error) === 'missing-requirement') return { state: 'waiting', reason: 'missing-requirement', detail };
  if (error instanceof TreadlightError) throw error;
  return { state: 'queued', detail };
}

/**
 * One lease on the processing queue, with its own blob file. It takes one file at a time, so that a crash
 * is held against the right one. Once it has been taken over it writes nothing, and a new shift replaces it.
 */
export class MediaSession {
  readonly #identity = newIdentity(1);
  readonly #over = new AbortController();
  readonly #parts: MediaSessionDeps;
  readonly #renderer = new Renderer();
  #writer: BlobWriter | undefined;
  #heartbeat: Promise<void> | undefined;

  constructor(parts: MediaSessionDeps) {
    this.#parts = { ...parts, signal: AbortSignal.any([parts.signal, this.#over.signal]) };
  }

  get isOver(): boolean {
    return this.#parts.signal.aborted;
  }

  async claim(state: 'queued' | 'waiting'): Promise<MediaJob | null> {
    const { db } = this.#parts;
    if (!this.#heartbeat) await joinMedia(db, this.#identity);
    this.#heartbeat ??= this.#beat();
    const job = await this.#patiently(() => claimMedia(db, this.#identity.id, state));
    if (job === 'revoked') this.#over.abort();
    return typeof job === 'string' ? null : job;
  }

  /** Null when the shift ended first. */
  async process(job: MediaJob): Promise<JobEnd | null> {
    const parts = this.#parts;
    const folder = makeScratch(this.#identity);
    try {
      // A second try finds a body that was moved during the first.
      const fetch = (): Promise<string> => this.#patiently(() => fetchOriginal(parts, job, folder));
      const path = await fetch().catch((error: unknown) =>
        codeOf(error) === 'body-unreadable' ? fetch() : Promise.reject(error),
      );
      const rendered = await this.#renderer.render({ kind: job.kind, path, folder }, parts);
      return await this.#patiently(async () => {
        this.#writer ??= (await parts.blobs()).openWriter(this.#identity.id);
        parts.signal.throwIfAborted();
        return storeRenditions(this.#writer, job, rendered, parts.clock.now());
      });
    } catch (error) {
      return this.isOver ? null : endOf(error);
    } finally {
      await removeScratch(folder);
    }
  }

  async finish(job: MediaJob, end: JobEnd): Promise<void> {
    if (!(await this.#patiently(() => endMediaJob(this.#parts.db, this.#identity.id, job, end)))) this.#over.abort();
  }

  /** If the store is away, the lease runs out by itself. */
  async leave(): Promise<void> {
    this.#over.abort();
    await this.#renderer.close();
    await this.#heartbeat;
    await this.#writer?.close();
    await leaveMedia(this.#parts.db, this.#identity.id).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
    });
  }

  async #beat(): Promise<void> {
    const { db, clock, signal } = this.#parts;
    for (;;) {
      await sleep(clock, LEASE_MS / 3, signal);
      if (signal.aborted) return;
      // A failure that lasts is met again, and reported, by the next claim or commit.
      if (!(await renewMedia(db, this.#identity.id).catch(() => true))) this.#over.abort();
    }
  }

  async #patiently<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!isOutage(error) || this.isOver) throw error;
        await sleep(this.#parts.clock, OUTAGE_WAIT_MS, this.#parts.signal);
      }
    }
  }
}
