/** What a URL is fetched as. A probe only checks that a link works. */
export type UrlKind = 'page' | 'sitemap' | 'media' | 'probe';

interface KindTraits {
  /** A URL has one row, so when it is found in two uses the higher precedence wins. */
  precedence: number;
  /** An asset waits for its host's pages, and counts against no page budget. */
  isAsset: boolean;
  /** Its body is a file and no document, so the feed and the default selection of records leave it out. */
  isFile: boolean;
}

export const URL_KINDS: Record<UrlKind, KindTraits> = {
  probe: { precedence: 0, isAsset: true, isFile: false },
  page: { precedence: 1, isAsset: false, isFile: false },
  media: { precedence: 2, isAsset: true, isFile: true },
  sitemap: { precedence: 3, isAsset: false, isFile: false },
};
