import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CRASHED, type FromDriver, type ToDriver } from './protocol.ts';

const ENTRY = new URL('../../../../dist/features/render/browser/driver-entry.js', import.meta.url);
const MAX_HEAP_MB = 1024;
const KILL_AFTER_MS = 2000;

/** A worker's end of one driver process, and so of one browser. */
export class Driver {
  /** By page. If the driver dies, each is told that its page crashed. */
  readonly listeners = new Map<number, (message: FromDriver) => void>();
  readonly #child: ChildProcess;
  readonly #gone: Promise<void>;

  constructor(executable: string, maxTabs: number) {
    // The profile, crash reports and shared memory all go here, and are removed by whichever of the two ends last.
    const folder = mkdtempSync(join(tmpdir(), 'treadlight-'));
    this.#child = fork(ENTRY, [executable, folder, `${maxTabs}`], {
      execArgv: [`--max-old-space-size=${MAX_HEAP_MB}`],
      env: { ...process.env, TMPDIR: folder, TEMP: folder, XDG_CONFIG_HOME: folder, XDG_CACHE_HOME: folder },
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      // Ctrl-C is left to the worker.
      detached: process.platform !== 'win32',
    });
    this.#child.on('message', (message: FromDriver) => this.listeners.get(message.page)?.(message));
    this.#gone = new Promise((resolve) => this.#child.on('exit', resolve).on('error', resolve)).then(() => {
      for (const [page, listener] of this.listeners) listener({ page, type: 'done', result: CRASHED });
      return rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
    });
  }

  get isAlive(): boolean {
    return this.#child.connected;
  }

  /** A driver that cannot be written to has died, and its listeners hear of that. */
  send(message: ToDriver): void {
    this.#child.send(message, () => {});
  }

  async close(): Promise<void> {
    if (this.isAlive) this.#child.disconnect();
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), KILL_AFTER_MS);
    await this.#gone;
    clearTimeout(timer);
  }
}
