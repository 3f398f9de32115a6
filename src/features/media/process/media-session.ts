import { join } from 'node:path';
import type { BlobWriter } from '../../../blobs/contract.ts';
import { sleep } from '../../../core/clock.ts';
import { codeOf, messageOf, TreadlightError } from '../../../core/errors.ts';
import { isOutage, retryOnOutage } from '../../../core/retry-on-outage.ts';
import { storableText } from '../../../core/text.ts';
import { newIdentity } from '../../../engine/worker/identity.ts';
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
import { copyOriginal, type MediaDeps, storeRenditions } from './process-file.ts';
import { Renderer } from './renderer.ts';
import { BadMediaError } from './rendition.ts';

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
 * is counted against the right one. Once it has been taken over it writes nothing, and a new session replaces it.
 */
export class MediaSession {
  readonly #identity = newIdentity(1);
  readonly #ended = new AbortController();
  readonly #deps: MediaDeps;
  readonly #renderer = new Renderer();
  #writer: BlobWriter | undefined;
  #heartbeat: Promise<void> | undefined;

  constructor(deps: MediaDeps) {
    this.#deps = { ...deps, signal: AbortSignal.any([deps.signal, this.#ended.signal]) };
  }

  get hasEnded(): boolean {
    return this.#deps.signal.aborted;
  }

  async claim(state: 'queued' | 'waiting'): Promise<MediaJob | null> {
    const { db } = this.#deps;
    if (!this.#heartbeat) await joinMedia(db, this.#identity);
    this.#heartbeat ??= this.#renewLease();
    const job = await this.#retry(() => claimMedia(db, this.#identity.id, state));
    if (job === 'revoked') this.#ended.abort();
    return typeof job === 'string' ? null : job;
  }

  /** Null when the session ended first. */
  async process(job: MediaJob): Promise<JobEnd | null> {
    const deps = this.#deps;
    const folder = makeScratch();
    try {
      const path = join(folder, 'original');
      await this.#retry(() => copyOriginal(deps, job.hash, path));
      const rendered = await this.#renderer.render({ kind: job.kind, path, folder }, deps);
      return await this.#retry(async () => {
        this.#writer ??= (await deps.blobs()).openWriter(this.#identity.id);
        deps.signal.throwIfAborted();
        return storeRenditions(this.#writer, job, rendered, deps.clock.now());
      });
    } catch (error) {
      return this.hasEnded ? null : endOf(error);
    } finally {
      await removeScratch(folder);
    }
  }

  async finish(job: MediaJob, end: JobEnd): Promise<void> {
    if (!(await this.#retry(() => endMediaJob(this.#deps.db, this.#identity.id, job, end)))) this.#ended.abort();
  }

  /** If the store is unavailable, the lease runs out by itself. */
  async leave(): Promise<void> {
    this.#ended.abort();
    await this.#renderer.close();
    await this.#heartbeat;
    await this.#writer?.close();
    await leaveMedia(this.#deps.db, this.#identity.id).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
    });
  }

  async #renewLease(): Promise<void> {
    const { db, clock, signal } = this.#deps;
    for (;;) {
      await sleep(clock, LEASE_MS / 3, signal);
      if (signal.aborted) return;
      // A failure that lasts is met again, and reported, by the next claim or commit.
      if (!(await renewMedia(db, this.#identity.id).catch(() => true))) this.#ended.abort();
    }
  }

  #retry<T>(work: () => Promise<T>): Promise<T> {
    return retryOnOutage(work, { clock: this.#deps.clock, giveUpSignal: this.#deps.signal });
  }
}
