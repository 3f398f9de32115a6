import type { CrawlContext } from '../../feature-support/context.ts';
import { inspect } from '../inspect/feature.ts';
import { latestSeeds } from './seeds/seeding.ts';

const MAX_SEEDS_NAMED = 5;

/** Tells why a run that made `fetched` requests has ended without a page. */
export async function explainEmptyRun(context: CrawlContext, fetched: number): Promise<void> {
  const { seedOutcomes, progress } = inspect.api(context);
  const seeds = await seedOutcomes([...new Set(latestSeeds.get(context))].slice(0, MAX_SEEDS_NAMED));
  const refused = seeds.filter(({ reason }) => reason !== null && reason !== 'sitemap' && reason !== 'truncated');
  for (const { url, endUrl, outcome, reason, detail } of refused) {
    const subject = endUrl === url ? url : `${url}, which leads to ${endUrl},`;
    const message = `The seed ${subject} is ${outcome} (${reason})${detail ? `: ${detail}` : '.'}`;
    context.notify({ level: 'warning', code: 'seed-failed', message });
  }
  if (refused.length > 0) return;
  const { queued, deferred, paused } = await progress();
  if (fetched === 0 && queued + deferred === 0 && !paused) {
    const message =
      'This crawl has nothing left to fetch. records() gives its pages, and recrawl() fetches them again.';
    context.notify({ level: 'info', code: 'already-finished', message });
  } else {
    const message = 'This run found no page with content. status() counts the outcomes, and why() explains one.';
    context.notify({ level: 'warning', code: 'no-pages', message });
  }
}
