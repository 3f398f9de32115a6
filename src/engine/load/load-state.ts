import { BoundedMap } from '../../core/bounded-map.ts';
import type { Notifier } from '../../core/notifier.ts';
import type { FetchResult } from '../../http/transport.ts';
import type { RunState } from '../worker/run-state.ts';
import type { LoadRefusal } from './contract.ts';
import type { Hop, HopOptions } from './hop.ts';

/** Waits for the answer to an order. */
export interface Asker extends HopOptions {
  answer: Hop | null;
  /** Notified without an answer, it gives the order again. */
  readonly notifier: Notifier;
}

/** What the loads of one worker share. An order is one request, on its way to the lease owner of its host. */
export class LoadState {
  ordersGiven = 0;
  /** By the id of their order. */
  readonly askers = new Map<string, Asker>();
  /** The orders that this worker is carrying out, each with what withdraws it. */
  readonly serving = new Map<string, AbortController>();
  /** When other workers' orders were answered, on the monotonic clock. */
  readonly answeredAt = new BoundedMap<number>(8192);
  /** Hosts to lease at once, whatever the worker's share, and whom to tell once that has been tried. */
  readonly wantedHosts = new Map<string, Set<Notifier>>();
  readonly robotsLookups = new Map<string, Promise<LoadRefusal | null>>();
  readonly robotsFailures = new BoundedMap<{ refusal: LoadRefusal; until: number }>(2048);
  /** Requests under way whose replies other pages may use. */
  readonly sharedFetches = new Map<string, Promise<unknown>>();
  /** By URL, the latest pages that have routes. */
  readonly shells = new BoundedMap<FetchResult & { ok: true }>(32);
  readonly #watchers = new Set<AbortController>();
  readonly #state: Readonly<RunState>;

  constructor(state: Readonly<RunState>) {
    this.#state = state;
  }

  /** The result aborts when the worker stops, or loses its lease or its store. Pass it to `unwatch` afterwards. */
  watch(): AbortController {
    const watcher = new AbortController();
    if (this.#state.stopping || this.#state.isStoreUnavailable) watcher.abort();
    else this.#watchers.add(watcher);
    return watcher;
  }

  unwatch(watcher: AbortController): void {
    this.#watchers.delete(watcher);
  }

  interrupt(): void {
    for (const watcher of this.#watchers) watcher.abort();
  }
}
