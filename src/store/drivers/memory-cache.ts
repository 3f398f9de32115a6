import type { SharedCache } from '../shared-cache.ts';

/** The cache of a worker that shares none: it remembers nothing, and counts only its own requests to each address. */
export function createMemoryCache(): SharedCache {
  const inFlight = new Map<string, number>();

  return {
    getRobots: async () => null,
    setRobots: async () => {},
    seen: async (_set, keys) => keys.map(() => false),
    markSeen: async () => {},
    // These slots die with their process, so they need no expiry.
    async tryAcquireAddress(address, limit) {
      const taken = inFlight.get(address) ?? 0;
      if (taken >= limit) return null;
      inFlight.set(address, taken + 1);
      let isTaken = true;
      return () => {
        if (!isTaken) return;
        isTaken = false;
        const left = (inFlight.get(address) as number) - 1;
        if (left === 0) inFlight.delete(address);
        else inFlight.set(address, left);
      };
    },
    close: async () => {},
  };
}
