export interface Download {
  pause(): void;
  resume(): void;
}

/** Bounds the bytes of unfinished bodies. The oldest download is never paused, so one always makes progress. */
export class BodyBudget {
  readonly #maxBytes: number;
  /** In order of age. */
  readonly #buffered = new Map<Download, number>();
  readonly #paused = new Set<Download>();
  #total = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Records that `download` now holds `bytes` in all, and pauses it if need be. */
  hold(download: Download, bytes: number): void {
    this.#total += bytes - (this.#buffered.get(download) ?? 0);
    this.#buffered.set(download, bytes);
    if (this.#total <= this.#maxBytes || download === this.#oldest()) return;
    this.#paused.add(download);
    download.pause();
  }

  release(download: Download): void {
    const bytes = this.#buffered.get(download);
    if (bytes === undefined) return;
    this.#total -= bytes;
    this.#buffered.delete(download);
    this.#paused.delete(download);
    for (const next of this.#total <= this.#maxBytes ? this.#paused : [this.#oldest()])
      if (next && this.#paused.delete(next)) next.resume();
  }

  #oldest(): Download | undefined {
    return this.#buffered.keys().next().value;
  }
}
