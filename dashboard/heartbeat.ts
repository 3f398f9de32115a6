// Reads the crawl's status over and over, which is also how the page knows that the server is there.
import type * as routes from '../src/features/inspect/routes/crawl.ts';
import { abandon, get, NoAnswer } from './api.ts';
import type { Status } from './view.ts';

const INTERVAL_MS = 2000;
/** After this long without an answer, the page says so. */
const LATE_MS = 2500;
/** A request is then sent again, since its connection may be dead. The limits take turns, to let a slow store answer. */
const TIME_LIMITS_MS = [4000, 4000, 4000, 15_000];
/** How long an action that was sent during an outage may still take once the server is back. */
const ACTION_GRACE_MS = 3000;

interface Listeners {
  /** `wasCutOff` means that the reads under way were given up, because their connections may be dead. */
  onStatus(status: Status, wasCutOff: boolean): void;
  onOutage(cause: string): void;
}

export class Heartbeat {
  readonly #listeners: Listeners;
  #current = new AbortController();
  #timer: number | undefined;
  #unanswered = 0;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#current.abort();
  }

  /** Asks now, and again a while after each answer. A hidden tab asks no more. */
  async beat(): Promise<void> {
    this.stop();
    this.#current = new AbortController();
    const replaced = this.#current.signal;
    const { onStatus, onOutage } = this.#listeners;
    const limit = AbortSignal.timeout(TIME_LIMITS_MS[this.#unanswered % TIME_LIMITS_MS.length] as number);
    const options = { signal: AbortSignal.any([replaced, limit]), priority: 'high' } as const;
    this.#timer = setTimeout(onOutage, LATE_MS, 'The server does not answer.');
    const answer = await get<typeof routes.status>('/v1/status', {}, options).catch((error: Error) => error);
    if (replaced.aborted) return;
    clearTimeout(this.#timer);
    if (!document.hidden) this.#timer = setTimeout(() => this.beat(), limit.aborted ? 0 : INTERVAL_MS);
    if (answer instanceof NoAnswer) this.#unanswered++;
    if (answer instanceof Error) return onOutage(answer.message);
    const wasCutOff = this.#unanswered > 0;
    this.#unanswered = 0;
    if (wasCutOff) {
      abandon('reads');
      abandon('actions', ACTION_GRACE_MS);
    }
    onStatus(answer, wasCutOff);
  }
}
