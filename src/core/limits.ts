/** Fixed limits that more than one part of the crawler must agree on. docs/reference/limits.md says what happens past each. */
export const MAX_URL_LENGTH = 4096;
export const MAX_LINKS_PER_PAGE = 50_000;
export const MAX_HEADER_BYTES = 256 * 1024;
export const MAX_ROBOTS_BYTES = 512 * 1024;
export const MAX_SITEMAP_BYTES = 50 * 1024 * 1024;
export const MAX_SITEMAP_URLS = 50_000;
export const MAX_TITLE_LENGTH = 1000;
export const MAX_DESCRIPTION_LENGTH = 2000;
/** A long `<base>` makes every short link long. */
export const MAX_URL_CHARACTERS_PER_PAGE = 16_000_000;
