import type { CrawlRecord } from '../../core/record.ts';
import { type CrawlContext, contributionOf } from '../../feature-support/context.ts';
import { requeueDead } from '../../store/frontier/requeue.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { hostnameOf, locatorOf } from '../../store/read/url-keys.ts';

export interface DeadLetter extends CrawlRecord {
  /** Only for media whose processing failed: what was wrong with the file. */
  detail?: string | null;
}

export async function retryDead(
  context: CrawlContext,
  { host, url }: { host?: string; url?: string },
): Promise<number> {
  const db = await context.database();
  const queue = await contributionOf(context, 'processingQueue')?.();
  if (url === undefined) {
    const only = host === undefined ? {} : { host: (await locatorOf(db)).unitOf(hostnameOf(host)) };
    return ((await queue?.retry(db, { host })) ?? 0) + (await requeueDead(db, only));
  }
  const row = await rowByUrl(db, url);
  if (!row) return 0;
  const files = queue && row.kind === 'media' ? await queue.retry(db, { url: row.url }) : 0;
  return files + (await requeueDead(db, { host: row.host, key: row.key }));
}
