import type { CrawlContext } from '../feature-support/context.ts';
import type { Crawl } from '../feature-support/crawl.ts';
import type { Feature } from '../feature-support/feature.ts';
import * as features from './features.ts';

export const FEATURES: readonly Feature[] = Object.values(features);

export const crawlOf = (context: CrawlContext): Crawl =>
  Object.assign({ close: context.close }, ...FEATURES.map((feature) => feature.api(context)));
