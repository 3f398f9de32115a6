import type { Command } from 'commander';
import type { Contributions, CrawlContext } from './context.ts';
import type { RouteDeps } from './routes/describe.ts';

/**
 * One capability. Every command loads each feature's `feature.ts`, so that file imports the rest only when it is used.
 * The members marked internal are left out of the package's types, which then need no types of other packages.
 */
export interface Feature<Api extends object = object> extends Contributions {
  /** Its methods of `Crawl`. */
  api(context: CrawlContext): Api;
  /** @internal Its commands, by name. */
  commands?: Record<string, () => Promise<{ register(program: Command, features: readonly Contributions[]): void }>>;
  /** @internal Its part of the HTTP API. */
  routes?(): Promise<{ mountRoutes(deps: RouteDeps): void | Promise<void> }>;
}
