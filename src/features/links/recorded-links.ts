import type { BulkStatement, Sql } from '../../store/database.ts';
import { idOf, type Locator, type UrlKey } from '../../store/read/url-keys.ts';
import { foundOnSql, urlSql } from '../../store/short-urls.ts';
import { parseUrl } from '../../url/parse-url.ts';

/** A link as a page or a sitemap gives it. */
export interface FoundLink {
  from: string;
  to: string;
  /** The anchor text, or empty if there is none or it was not stored. It is null unless `kind` is `link`. */
  text: string | null;
  kind: 'link' | 'asset' | 'canonical' | 'sitemap';
  /** With `anchors`: the link's fragment, without its `#`, or null. */
  anchor?: string | null;
}

interface LinkedUrl extends UrlKey {
  url: string;
  found_on: string;
  cycle: number;
}

interface Referrer extends UrlKey {
  url: string;
  reason: keyof typeof LINK_IN;
  cycle: number;
}

const PAGE_ROWS = 500;
/** By the reason why the referrer is not stored. Of the URLs that are only checked, just style sheets are read. */
const LINK_IN = {
  noindex: { text: '', kind: 'link' },
  sitemap: { text: null, kind: 'sitemap' },
  checked: { text: null, kind: 'asset' },
} as const;

const MAYBE_BROKEN = `SELECT host, key, ${urlSql('urls')} AS url, ${foundOnSql('urls')} AS found_on, cycle FROM urls
  WHERE (host, key) > (?, ?) AND found_on_suffix IS NOT NULL
    AND outcome IN ('failed', 'dead', 'gone', 'deferred', 'redirect')
  ORDER BY host, key LIMIT ${PAGE_ROWS}`;

const REFERRERS: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: `SELECT u.host, u.key, ${urlSql('u')} AS url, u.reason, u.cycle
        FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key AND u.reason IN ('noindex', 'sitemap', 'checked')`,
};

const DUE_CYCLES: BulkStatement<Referrer> = {
  columns: { cycle: 'bigint' },
  sql: "SELECT c.id FROM rows r, cycles c WHERE c.id = r.cycle AND c.mode = 'due'",
};

/** A later reading of the referrer would have brought the URL into its cycle, unless that took only what was due. */
const isStillLinked = (found: LinkedUrl, referrer: Referrer, dueCycles: ReadonlySet<number>): boolean =>
  found.cycle >= referrer.cycle || dueCycles.has(referrer.cycle);

/**
 * The links that may be broken in sitemaps, `noindex` pages and checked style sheets. Their bodies are not stored,
 * so each link is known only from the row of the URL that was found there. It reads those rows from after `start`.
 */
export async function* recordedLinks(
  sql: Sql,
  locator: Locator,
  isOnHost: (url: string) => boolean,
  assets: boolean,
  start: UrlKey,
): AsyncGenerator<{ links: FoundLink[]; last: UrlKey }> {
  for (let after: UrlKey | undefined = start; after; ) {
    const rows: LinkedUrl[] = await sql.all<LinkedUrl>(MAYBE_BROKEN, [after.host, after.key]);
    const last = rows.at(-1);
    if (!last) return;
    after = rows[PAGE_ROWS - 1];
    const pairs = rows.flatMap((found) => {
      const target = isOnHost(found.found_on) ? parseUrl(found.found_on) : null;
      return target ? [{ found, key: locator.keyOf(target) }] : [];
    });
    const keys = [...new Map(pairs.map(({ key }) => [idOf(key), key])).values()];
    const read = keys.length > 0 ? await sql.bulk<UrlKey, Referrer>(REFERRERS, keys) : [];
    const referrers = new Map(read.map((referrer) => [idOf(referrer), referrer]));
    const dueCycles = new Set((await sql.bulk<Referrer, { id: number }>(DUE_CYCLES, read)).map(({ id }) => id));
    const links = pairs.flatMap(({ found, key }): FoundLink[] => {
      const referrer = referrers.get(idOf(key));
      if (!referrer || !isStillLinked(found, referrer, dueCycles)) return [];
      const link = { from: referrer.url, to: found.url, ...LINK_IN[referrer.reason] };
      return assets || link.kind !== 'asset' ? [link] : [];
    });
    yield { links, last };
  }
}
