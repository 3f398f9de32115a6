import { BoundedProcess, LimitError } from '../../../core/child-process/bounded-process.ts';
import type { Clock } from '../../../core/clock.ts';
import type { MediaJob } from '../tables/queue.ts';
import { BadMediaError, type BadMediaReason, MAX_MEMORY_MB, type Rendered, TIME_LIMITS_MS } from './rendition.ts';

export interface RenderJob {
  kind: MediaJob['kind'];
  path: string;
  /** Where the renditions are written. */
  folder: string;
}

export type RenderResult = Rendered | { reason: BadMediaReason; detail: string };

/** Node runs only the built file, and this path finds it from `src/` and from `dist/`. */
const ENTRY = new URL('../../../../dist/features/media/process/render-entry.js', import.meta.url);

/** Decodes media in a child process, since a decoder can be neither interrupted nor held to a memory limit. */
export class Renderer {
  readonly #process = new BoundedProcess<RenderJob, RenderResult>(ENTRY, MAX_MEMORY_MB);

  async render(job: RenderJob, { clock, signal }: { clock: Clock; signal?: AbortSignal }): Promise<Rendered> {
    const limits = { clock, signal, timeLimitMs: TIME_LIMITS_MS[job.kind] };
    const result = await this.#process.run(job, limits).catch((error: unknown) => {
      if (!(error instanceof LimitError)) throw error;
      throw new BadMediaError(error.limit === 'time' ? 'timeout' : 'too-large', `Decoding the file ${error.message}.`);
    });
    if ('reason' in result) throw new BadMediaError(result.reason, result.detail);
    return result;
  }

  close(): Promise<void> {
    return this.#process.close();
  }
}
