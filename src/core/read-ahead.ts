export const READS_AHEAD = 8;
const MAX_BYTES_AHEAD = 16 * 1024 * 1024;

interface ReadAheadOptions {
  /** How many reads may be under way now. */
  maxAhead?(): number;
  /** Called once no more results are wanted, before the reads that are still under way are waited for. */
  onEnd?(): void;
}

/** Maps items in order with a few under way at once, which hides the latency of a remote blob store. */
export async function* readAhead<Item extends { size: number | null }, Result>(
  items: AsyncIterable<Item> | Iterable<Item>,
  read: (item: Item) => Promise<Result>,
  { maxAhead = () => READS_AHEAD, onEnd }: ReadAheadOptions = {},
): AsyncGenerator<Result> {
  const pending: { size: number; result: Promise<Result> }[] = [];
  const bytesAhead = (): number => pending.reduce((sum, { size }) => sum + size, 0);
  const next = (): Promise<Result> => pending.shift()?.result as Promise<Result>;
  try {
    for await (const item of items) {
      const result = read(item);
      // A failure is thrown later, when this result is next in order.
      result.catch(() => {});
      pending.push({ size: item.size ?? 0, result });
      while (pending.length >= maxAhead() || bytesAhead() > MAX_BYTES_AHEAD) yield await next();
    }
    while (pending.length > 0) yield await next();
  } finally {
    onEnd?.();
    await Promise.allSettled(pending.map(({ result }) => result));
  }
}
