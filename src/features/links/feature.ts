import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { LinkFilter, PageLink } from './links.ts';

export interface LinksApi {
  /** Streams the link graph, read from the stored pages. */
  links(filter?: LinkFilter): AsyncGenerator<PageLink, void>;
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends LinksApi {}
}

export const links: Feature<LinksApi> = {
  api: (context) => ({
    async *links(filter = {}) {
      yield* (await import('./links.ts')).streamLinks(await bodySourceOf(context), filter);
    },
  }),
  extension: async () => (await import('./extension.ts')).extension,
  commands: { links: () => import('./command.ts') },
};
