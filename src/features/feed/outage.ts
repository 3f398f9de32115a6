import { messageOf } from '../../core/errors.ts';
import { retryOnOutage } from '../../core/retry-on-outage.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { FeedOptions } from './types.ts';

/**
 * `stopped` aborts when the reader is told to stop, or the crawl is closed. Until then, if the reader follows the feed,
 * `retry` runs its work again through an outage. Calls that overlap report one outage between them.
 */
export function outageRetry({ clock, closing, notify }: CrawlContext, { follow, signal }: FeedOptions) {
  const stopped = signal ? AbortSignal.any([signal, closing]) : closing;
  let isUnavailable = false;
  async function retry<T>(work: () => Promise<T>): Promise<T> {
    if (!follow) return work();
    let hasFailed = false;
    const onOutage = (error: unknown): void => {
      const message = `${messageOf(error)} The feed waits until it is back.`;
      if (!isUnavailable) notify({ level: 'warning', code: 'store-away', message });
      isUnavailable = hasFailed = true;
    };
    const result = await retryOnOutage(work, { clock, giveUpSignal: stopped, onOutage });
    if (isUnavailable && hasFailed) {
      isUnavailable = false;
      notify({ level: 'info', code: 'store-back', message: 'The outage is over. The feed goes on.' });
    }
    return result;
  }
  return { stopped, retry };
}
