import type { Notify } from '../../core/notice.ts';
import type { OnLimit } from './walk-html.ts';

const PAGES_NAMED = 20;

/** Warns once of each limit that a page passes. A site's pages are alike, so only the first few are named. */
export function limitNotices(notify: Notify | undefined): (url: string) => OnLimit {
  const pagesByLoss = new Map<string, Set<string>>();
  return (url) => (loss) => {
    const pages = pagesByLoss.get(loss) ?? new Set();
    if (pages.size > PAGES_NAMED || pages.has(url)) return;
    pagesByLoss.set(loss, pages.add(url));
    const more = pages.size > PAGES_NAMED ? ' Further pages like this are not named.' : '';
    notify?.({ level: 'warning', code: 'page-limit', message: `${url}: ${loss}.${more}` });
  };
}
