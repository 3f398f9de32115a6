/** One crawl, in one store. Each feature adds its methods to this interface. */
export interface Crawl {
  /** Stops any work, waits for its last commit, and closes the store. */
  close(): Promise<void>;
}
