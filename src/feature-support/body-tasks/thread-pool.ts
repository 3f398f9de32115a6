// The threads that run body tasks. There is one pool for the whole program, so jobs that overlap share them.
import { deserialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { orNull } from '../../core/errors.ts';
import type { StoredBody } from './task.ts';

/** Node runs only the built file, and this path finds it from `src/` and from `dist/`. */
const ENTRY = new URL('../../../dist/feature-support/body-tasks/thread-entry.js', import.meta.url);

export interface Job {
  module: string;
  body: StoredBody;
  input: unknown;
}

export interface JobResult {
  output: unknown;
  /** What the task passed to `onLimit`. */
  losses: string[];
}

/** Runs its jobs in order. It keeps the process alive only while it has some. */
class Thread {
  // The program's own flags, such as --input-type, may not suit a thread.
  readonly #worker = new Worker(ENTRY, { execArgv: [] });
  readonly #waiting: ((result: Uint8Array | null) => void)[] = [];
  #hasEnded = false;

  constructor() {
    this.#worker.on('message', (result: Uint8Array | null) => {
      this.#waiting.shift()?.(result);
      if (this.#waiting.length === 0) this.#worker.unref();
    });
    for (const event of ['error', 'exit']) this.#worker.on(event, () => this.end());
  }

  get jobs(): number {
    return this.#waiting.length;
  }

  run(job: Job): Promise<Uint8Array | null> {
    if (this.#hasEnded) return Promise.resolve(null);
    this.#worker.postMessage(job);
    this.#worker.ref();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  end(): void {
    this.#hasEnded = true;
    for (const resolve of this.#waiting.splice(0)) resolve(null);
    void this.#worker.terminate();
  }
}

const threads: Thread[] = [];
let users = 0;

/** One user of the pool. Threads start as they are needed, and end when the last user closes. */
export class ThreadPool {
  readonly #unanswered = new Set<(result: null) => void>();
  #isClosed = false;

  constructor() {
    users++;
  }

  /** Runs the job on one of the first `size` threads. Null if that did not do it, or this was closed meanwhile. */
  async run(job: Job, size: number): Promise<JobResult | null> {
    if (this.#isClosed) return null;
    if (threads.length < size && threads.every(({ jobs }) => jobs > 0)) threads.push(new Thread());
    const thread = threads.slice(0, size).reduce((best, each) => (each.jobs < best.jobs ? each : best));
    const result = await new Promise<Uint8Array | null>((resolve, reject) => {
      this.#unanswered.add(resolve);
      thread
        .run(job)
        .then(resolve, reject)
        .finally(() => this.#unanswered.delete(resolve));
    });
    // A thread has a larger stack, so its result may be nested too deeply for this one.
    return result && orNull(() => deserialize(result));
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const resolve of this.#unanswered) resolve(null);
    if (--users === 0) for (const thread of threads.splice(0)) thread.end();
  }
}
