import type { UrlKind } from '../url-kinds.ts';
import type { Settings } from './settings.ts';

/** Whether the crawl fetches more than pages and sitemaps. */
export const fetchesAssets = ({ media, checkLinks, keepAssets }: Settings): boolean =>
  checkLinks || keepAssets || media.length > 0;

/** Why the settings leave out all URLs of a kind, or null if they do not. */
export function whyKindIsOff(kind: UrlKind, { media, checkLinks, keepAssets }: Settings): string | null {
  if (kind === 'asset' && !keepAssets) return 'it is an asset, and --keep-assets is not set';
  if (kind === 'media' && media.length === 0) return 'it is media, and --media is not set';
  return kind === 'probe' && !checkLinks ? 'it is only checked, and --check-links is not set' : null;
}
