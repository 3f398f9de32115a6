/** What a URL is fetched as. A probe only checks that a link works, and an asset is a file kept for an archive. */
export type UrlKind = 'page' | 'sitemap' | 'media' | 'probe' | 'asset';

interface KindTraits {
  /** A URL has one row, so when it is found in two uses the higher precedence wins. */
  precedence: number;
  /** It counts against no page budget. */
  isAsset: boolean;
  /** Whether it goes before or after its host's pages. An asset that waited might no longer match its page. */
  turn?: 'first' | 'last';
  /** Its body is a file and no document, so the feed and the default selection of records leave it out. */
  isFile: boolean;
}

export const URL_KINDS: Record<UrlKind, KindTraits> = {
  probe: { precedence: 0, isAsset: true, isFile: false, turn: 'last' },
  page: { precedence: 1, isAsset: false, isFile: false },
  asset: { precedence: 2, isAsset: true, isFile: true, turn: 'first' },
  media: { precedence: 3, isAsset: true, isFile: true, turn: 'last' },
  sitemap: { precedence: 4, isAsset: false, isFile: false },
};
