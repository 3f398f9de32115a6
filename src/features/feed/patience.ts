import { sleep } from '../../core/clock.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { FeedOptions } from './types.ts';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;

export interface Patience {
  /** Aborts when the reader was told to stop, or the crawl is closed. */
  stopped: AbortSignal;
  /** For a reader that follows, tries `work` again through an outage, until it is stopped. */
  patiently<T>(work: () => Promise<T>): Promise<T>;
}

export function patienceOf(
  context: CrawlContext,
  { follow, signal }: Pick<FeedOptions, 'follow' | 'signal'>,
): Patience {
  const stopped = signal ? AbortSignal.any([signal, context.closing]) : context.closing;
  let isUnavailable = false;
  async function patiently<T>(work: () => Promise<T>): Promise<T> {
    for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(LONGEST_WAIT_MS, waitMs * 2)) {
      try {
        const result = await work();
        if (isUnavailable && waitMs > FIRST_WAIT_MS) {
          isUnavailable = false;
          context.notify({ level: 'info', code: 'store-back', message: 'The outage is over. The feed goes on.' });
        }
        return result;
      } catch (error) {
        if (!follow || stopped.aborted || codeOf(error) !== 'store-unavailable') throw error;
        const message = `${messageOf(error)} The feed waits until it is back.`;
        if (!isUnavailable) context.notify({ level: 'warning', code: 'store-away', message });
        isUnavailable = true;
        await sleep(context.clock, waitMs, stopped);
      }
    }
  }
  return { stopped, patiently };
}
