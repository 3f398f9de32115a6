import type { CrawlContext } from '../../feature-support/context.ts';
import { hasExchanges } from './tables/exchanges.ts';

/** For an export that is meant to be looked at, whose pages would show without their styles and images. */
export async function noteIfNoAssets(context: CrawlContext): Promise<void> {
  if (await hasExchanges(await context.database())) return;
  const message = 'This crawl has not kept style sheets, scripts or images. To add them, run "recrawl --keep-assets".';
  context.notify({ level: 'info', code: 'no-assets', message });
}
