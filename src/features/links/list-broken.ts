import type { BodySource } from '../../store/read/bodies.ts';
import { type Listing, listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { isUnchecked, type LinkPosition, linkBatches, type PageLink } from './links.ts';

export interface BrokenLinkQuery extends Paging {
  /** Only links on the pages of this host. */
  host?: string | undefined;
}

export interface BrokenLinks extends Listing<PageLink> {
  /** Stored pages that were read for this part of the list. */
  pages: number;
  /** Their links that were never requested, and so may be broken too. */
  unchecked: number;
}

const LIST = 'broken links';
/** One call reads no more pages than this, so a site without a broken link cannot hold it up. */
const MAX_BATCHES = 200;

/** A part of the list ends with a page's last link, so it can be longer than `limit`. */
export async function listBrokenLinks(source: BodySource, query: BrokenLinkQuery): Promise<BrokenLinks> {
  const limit = pageSize(query);
  const [stage, host, key] = query.cursor ? positionIn(query.cursor, LIST, ['string', 'string', 'string']) : [];
  const after = query.cursor ? ({ stage, host, key } as LinkPosition) : undefined;
  const items: PageLink[] = [];
  const counts = { pages: 0, unchecked: 0 };
  let batches = 0;
  for await (const { links, isPage, position } of linkBatches(source, { host: query.host, broken: true }, after)) {
    for (const link of links) if (link.broken) items.push(link);
    counts.pages += Number(isPage);
    counts.unchecked += links.filter(isUnchecked).length;
    if (items.length >= limit || ++batches >= MAX_BATCHES)
      return { ...listingOf(items, LIST, [position.stage, position.host, position.key]), ...counts };
  }
  return { ...listingOf(items, LIST, undefined), ...counts };
}
