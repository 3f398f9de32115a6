import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import { type Clock, systemClock } from '../clock.ts';
import { TreadlightError } from '../errors.ts';
import { createMutex } from '../mutex.ts';
import { killGroup, OVER_MEMORY, type Reply } from './bounded-protocol.ts';

export interface JobLimits {
  /** Counts from the job's start, and not while it waits for those before it. */
  timeLimitMs: number;
  signal?: AbortSignal | undefined;
  clock?: Clock | undefined;
}

/** A job needed more than it may have. The message continues a sentence such as "Reading the file". */
export class LimitError extends Error {
  override readonly name = 'LimitError';
  readonly limit: 'time' | 'memory';

  constructor(limit: 'time' | 'memory', amount: number) {
    super(limit === 'time' ? `took more than ${amount / 1000} s` : `needed more than ${amount} MB of memory`);
    this.limit = limit;
  }
}

const IDLE_MS = 30_000;
/** A process that keeps more than this share of its limit is replaced, so that no job pays for an earlier one. */
const MAX_KEPT_SHARE = 1 / 3;
const MAX_LOG_CHARACTERS = 4000;

/**
 * Runs jobs one at a time in a child process, which is killed when a job passes a limit or is aborted.
 * The child starts on demand, is reused, and never keeps this process alive or outlives it.
 * `entry` is a built module that calls `answerJobs`. Inputs and outputs are copied as by `structuredClone`.
 */
export class BoundedProcess<Input, Output> {
  readonly #entry: URL;
  readonly #maxMemoryMb: number;
  readonly #mutex = createMutex();
  #child: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(entry: URL, maxMemoryMb: number) {
    this.#entry = entry;
    this.#maxMemoryMb = maxMemoryMb;
  }

  /** Throws `LimitError`, the signal's reason, or what the job threw. A killed child is gone by then. */
  run(input: Input, limits: JobLimits): Promise<Output> {
    return this.#mutex(() => this.#runNow(input, limits));
  }

  /** Ends the child once the jobs that were given have settled. A later job starts another. */
  close(): Promise<void> {
    return this.#mutex(() => this.#end());
  }

  async #runNow(input: Input, { timeLimitMs, signal, clock = systemClock }: JobLimits): Promise<Output> {
    signal?.throwIfAborted();
    clearTimeout(this.#idleTimer);
    const child = this.#child ?? this.#start();
    const undo: (() => void)[] = [];
    let reply: Reply<Output>;
    try {
      reply = await new Promise<Reply<Output>>((resolve, reject) => {
        let log = '';
        const onLog = (text: string): void => {
          log = (log + text).slice(-MAX_LOG_CHARACTERS);
        };
        const onClose = (): void => reject(this.#exitError(child, log));
        const onAbort = (): void => reject(signal?.reason);
        child.on('message', resolve).on('close', onClose).on('error', reject).stderr?.on('data', onLog);
        signal?.addEventListener('abort', onAbort);
        undo.push(
          () => child.off('message', resolve).off('close', onClose).off('error', reject).stderr?.off('data', onLog),
          () => signal?.removeEventListener('abort', onAbort),
          clock.after(timeLimitMs, () => reject(new LimitError('time', timeLimitMs))),
        );
        keepAlive(child, 'ref');
        // A child that cannot be written to has died, and `close` says why.
        child.send?.({ input }, () => {});
      }).finally(() => {
        for (const step of undo) step();
      });
    } catch (error) {
      await this.#end();
      throw error;
    }
    if (reply.memoryMb > this.#maxMemoryMb * MAX_KEPT_SHARE) await this.#end();
    else {
      keepAlive(child, 'unref');
      this.#idleTimer = setTimeout(() => void this.close(), IDLE_MS).unref();
    }
    if ('output' in reply) return reply.output;
    throw reply.code ? new TreadlightError(reply.code, reply.message) : new Error(reply.message);
  }

  #start(): ChildProcess {
    const child = fork(this.#entry, [`${process.pid}`, `${this.#maxMemoryMb}`], {
      execArgv: [`--max-old-space-size=${this.#maxMemoryMb}`],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      // In a group of its own it dies together with what it starts, and Ctrl-C is left to this process.
      detached: process.platform !== 'win32',
    });
    const forget = (): void => {
      if (this.#child === child) this.#child = undefined;
    };
    child.on('error', forget).on('exit', () => {
      forget();
      killGroup(child.pid as number);
    });
    child.stderr?.setEncoding('utf8').resume();
    this.#child = child;
    return child;
  }

  #exitError({ signalCode, exitCode }: ChildProcess, log: string): Error {
    if (log.includes(OVER_MEMORY) || log.includes('heap out of memory')) {
      return new LimitError('memory', this.#maxMemoryMb);
    }
    const cause = /^\w*Error\b.*/m.exec(log)?.[0] ?? signalCode ?? `exit code ${exitCode}`;
    return new Error(`A child process died (${cause}); run again to retry.`);
  }

  async #end(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    clearTimeout(this.#idleTimer);
    if (child?.pid === undefined) return;
    keepAlive(child, 'ref');
    const exited = new Promise((resolve) => child.once('exit', resolve));
    killGroup(child.pid);
    await exited;
  }
}

function keepAlive(child: ChildProcess, method: 'ref' | 'unref'): void {
  for (const handle of [child, child.channel, child.stderr as Socket | null]) handle?.[method]();
}
