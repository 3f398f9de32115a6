import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { LinkFilter, PageLink } from './links.ts';
import type { BrokenLinkQuery, BrokenLinks } from './list-broken.ts';

export interface LinksApi {
  /** Streams the link graph, read from the stored pages. */
  links(filter?: LinkFilter): AsyncGenerator<PageLink, void>;
  /** One page of `links({ broken: true })`. It reads a bounded number of stored pages, so it may be empty before the end. */
  listBrokenLinks(query?: BrokenLinkQuery): Promise<BrokenLinks>;
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends LinksApi {}
}

export const links: Feature<LinksApi> = {
  api: (context) => ({
    async *links(filter = {}) {
      yield* (await import('./links.ts')).streamLinks(await bodySourceOf(context), filter);
    },
    listBrokenLinks: async (query = {}) =>
      (await import('./list-broken.ts')).listBrokenLinks(await bodySourceOf(context), query),
  }),
  extension: async () => (await import('./extension.ts')).extension,
  commands: { links: () => import('./command.ts') },
  routes: () => import('./routes.ts'),
};
