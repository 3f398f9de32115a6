import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { LinkFilter, PageLink } from './links.ts';

export interface LinksApi {
  /** Streams the link graph, read from the stored pages. */
  links(filter?: LinkFilter): AsyncGenerator<PageLink, void>;
}

function api(context: CrawlContext): LinksApi {
  return {
    async *links(filter = {}) {
      yield* (await import('./links.ts')).streamLinks(await bodySourceOf(context), filter);
    },
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends LinksApi {}
}

export const links: Feature<LinksApi> = {
  api,
  extension: async () => (await import('./extension.ts')).extension,
  commands: {
    links: () => import('./command.ts'),
  },
};
