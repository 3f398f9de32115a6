export type Mutex = <T>(work: () => T | Promise<T>) => Promise<T>;

/** Makes a function that starts each piece of work when the one before has ended, whether well or badly. */
export function createMutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}
