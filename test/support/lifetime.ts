import { afterAll, beforeAll, onTestFinished } from 'vitest';

let suiteCleanUps = null;

/** Cleans up after the running test, or after the suite if `sharedBySuite` is setting up. */
export const onFinished = (cleanUp) => (suiteCleanUps ? void suiteCleanUps.push(cleanUp) : onTestFinished(cleanUp));

/** Sets up sites, stores and servers once for a suite. What `setUp` gives is in the result in tests, and not before. */
export function sharedBySuite(setUp) {
  const [shared, cleanUps] = [{}, []];
  beforeAll(async () => {
    suiteCleanUps = cleanUps;
    try {
      Object.assign(shared, await setUp());
    } finally {
      suiteCleanUps = null;
    }
  });
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });
  return shared;
}
