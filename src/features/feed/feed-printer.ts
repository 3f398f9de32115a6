import { fdatasyncSync, fstatSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { inertText, write } from '../../feature-support/commands/output.ts';
import { wasInterrupted } from '../../feature-support/commands/signals.ts';
import type { FeedChange } from './types.ts';
import { hasUnreadOutput } from './unread-output.ts';

/** More than a pipe or a socket holds, together with its reader's buffer. */
const PIPE_BYTES = 384 * 1024;
const BYTES_PER_ACK = 128 * 1024;
/** How long a reader gets to close the pipe, as `head` does, before it is taken to have had everything. */
const SETTLE_MS = 300;
const DRAIN_POLL_MS = 50;
const POLLS_PER_PROBE = 20;

/**
 * Prints changes, and acknowledges only those that the reader took. A write to a pipe succeeds whether or not anyone
 * will read it, so a line counts as taken once a pipeful has followed it, or once the emptied pipe stays open.
 * To learn that, each line's end is held back until there is more to write.
 */
export class FeedPrinter {
  readonly #output = fstatSync(process.stdout.fd);
  readonly #isPipe = this.#output.isFIFO() || this.#output.isSocket();
  /** A change about every `BYTES_PER_ACK`, and where its line ends. */
  #marks: { change: FeedChange; end: number }[] = [];
  #last: FeedChange | undefined;
  #written = 0;
  #markedAt = 0;

  async print(change: FeedChange): Promise<void> {
    const json = inertText(JSON.stringify(change));
    const text = this.#isPipe ? `${this.#last ? '\n' : ''}${json}` : `${json}\n`;
    await write(text);
    this.#last = change;
    this.#written += Buffer.byteLength(text);
    if (this.#written - this.#markedAt >= BYTES_PER_ACK) {
      this.#marks.push({ change, end: this.#written });
      this.#markedAt = this.#written;
    }
    const taken = this.#written - (this.#isPipe ? PIPE_BYTES : 0);
    const safe = this.#marks.splice(0, this.#marks.findLastIndex(({ end }) => end <= taken) + 1).at(-1);
    if (safe) await this.#acknowledge(safe.change);
  }

  /** For when there is nothing more to print, for now or for good. */
  async settle(): Promise<void> {
    const last = this.#last;
    if (!last) return;
    if (this.#isPipe && !(await this.#readerKeepsUp())) return;
    await this.endLine();
    this.#marks = [];
    await this.#acknowledge(last);
  }

  /** Completes the output, and acknowledges nothing. */
  async endLine(): Promise<void> {
    const isOpen = this.#isPipe && this.#last;
    this.#last = undefined;
    if (isOpen) await write('\n');
  }

  /** Waits for the reader to empty the pipe. False if the command is stopped first. */
  async #readerKeepsUp(): Promise<boolean> {
    for (let waits = 1; this.#output.isFIFO() && (await hasUnreadOutput()); waits++) {
      if (wasInterrupted()) return false;
      await pause(DRAIN_POLL_MS);
      // Only a write tells a slow reader from one that has gone, and JSON ignores a space.
      if (waits % POLLS_PER_PROBE === 0) await write(' ');
    }
    await pause(SETTLE_MS);
    return true;
  }

  async #acknowledge(change: FeedChange): Promise<void> {
    if (this.#output.isFile()) fdatasyncSync(process.stdout.fd);
    await change.ack();
  }
}
