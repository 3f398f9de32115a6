import type { Settings } from '../../core/settings/settings.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { scopeEntryOf, siteOf } from '../../url/scope.ts';
import { announceRuleChange, betweenCommits } from '../control/control.ts';
import type { BulkStatement, Database, Transaction } from '../database.ts';
import { urlSql } from '../short-urls.ts';
import type { UrlKey } from './requeue.ts';
import { addScopes } from './scopes.ts';

const UNSEED: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: `UPDATE urls SET seed = 0 FROM rows r WHERE urls.host = r.host AND urls.key = r.key AND seed = 1
        RETURNING ${urlSql('urls')} AS url`,
};

/** Rebuilds a site's scope from the seeds that it has left. */
async function narrowScope(tx: Transaction, site: string, politeBy: Settings['politeBy']): Promise<void> {
  const hosts = [site, `www.${site}`].map((hostname) => hostOf(hostname, politeBy));
  const rows = await tx.all<{ url: string }>(
    `SELECT ${urlSql('urls')} AS url FROM urls WHERE host IN (?, ?) AND seed = 1`,
    hosts,
  );
  const entries = rows
    .map(({ url }) => scopeEntryOf(parseUrl(url) as ParsedUrl))
    .filter((entry) => entry.site === site);
  await tx.run('DELETE FROM scopes WHERE site = ?', [site]);
  await addScopes(tx, 'any', entries, 'seed');
}

/** These URLs stop being seeds. Resolves to how many were. */
export function unseed(db: Database, keys: UrlKey[], politeBy: Settings['politeBy']): Promise<number> {
  return betweenCommits(db, async (tx) => {
    const removed = await tx.bulk<UrlKey, { url: string }>(UNSEED, keys);
    const sites = new Set(removed.map(({ url }) => siteOf(new URL(url).hostname)));
    for (const site of sites) await narrowScope(tx, site, politeBy);
    if (removed.length > 0) await announceRuleChange(tx);
    return removed.length;
  });
}
