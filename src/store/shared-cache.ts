/**
 * Hot state that workers share. All of it can be rebuilt, so losing it costs speed and never data.
 * No method rejects or waits long: a failing cache answers as an empty one would.
 */
export interface SharedCache {
  getRobots(origin: string): Promise<string | null>;
  setRobots(origin: string, json: string, ttlMs: number): Promise<void>;
  /** For each key, whether it was marked in `set`. False may only mean forgotten. */
  seen(set: string, keys: readonly string[]): Promise<boolean[]>;
  /** Only for keys that are committed. The whole set expires `ttlMs` after its last marking. */
  markSeen(set: string, keys: readonly string[], ttlMs: number): Promise<void>;
  /**
   * Takes one of the `limit` slots for requests in flight to an IP address, and gives the function that frees it,
   * or null when all are taken. It is held until then, but is free again within `ttlMs` if its worker dies.
   */
  tryAcquireAddress(address: string, limit: number, ttlMs: number): Promise<(() => void) | null>;
  close(): Promise<void>;
}
