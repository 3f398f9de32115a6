import { TreadlightError } from '../../core/errors.ts';
import type { Page } from '../../core/record.ts';
import type { Crawl } from '../../feature-support/crawl.ts';

/** For routes: a URL that has no record is a 404. */
export async function knownPage(crawl: Crawl, url: string): Promise<Page> {
  const found = await crawl.page(url);
  if (found) return found;
  throw new TreadlightError('not-found', `${url} is not in the store. /v1/why gives the reason.`);
}
