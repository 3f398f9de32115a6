import { betweenCommits } from '../../../store/control/control.ts';
import type { BulkStatement, Database, Transaction } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import { retireContent } from '../../../store/frontier/retire-content.ts';
import { type BlockRule, describeBlock } from '../../../url/blocks.ts';
import { forgetMedia } from '../../media/tables/uses.ts';
import { removeEntries } from '../../search/tables/entries.ts';
import { blockedUrls, hostsUnder, markSkipped } from './blocked-urls.ts';
import { notePurgedBodies } from './purged-bodies.ts';

export const BY_KEY = { host: 'text', key: 'text' } as const;
const MAX_HOPS = 50;

const DROP_HISTORY: BulkStatement<UrlKey> = {
  columns: BY_KEY,
  sql: 'DELETE FROM versions WHERE (host, key) IN (SELECT r.host, r.key FROM rows r) RETURNING key, content_hash AS hash',
};

export const MEDIA_OF_PAGES: BulkStatement<UrlKey> = {
  columns: BY_KEY,
  sql: 'SELECT m.host, m.key FROM rows r, media_uses m WHERE m.page_host = r.host AND m.page_key = r.key',
};

export const REDIRECT_TARGETS: BulkStatement<UrlKey> = {
  columns: BY_KEY,
  sql: 'SELECT m.to_host AS host, m.to_key AS key FROM rows r, media_redirects m WHERE m.key = r.key',
};

const UNUSED_MEDIA: BulkStatement<UrlKey> = {
  columns: BY_KEY,
  sql: `SELECT u.host, u.key FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key AND u.kind = 'media' AND u.seed = 0
          AND NOT EXISTS (SELECT 1 FROM media_uses m WHERE m.key = u.key)
          AND NOT EXISTS (SELECT 1 FROM media_redirects d JOIN media_uses m ON m.key = d.key WHERE d.to_key = u.key)`,
};

/** Resolves to how many of the URLs had a version. */
async function dropContent(tx: Transaction, urls: readonly UrlKey[]): Promise<number> {
  type Moment = { at: number; cycle: number };
  const moment = (await tx.get<Moment>('SELECT NOW_MS AS at, coalesce(cycle, 0) AS cycle FROM crawl')) as Moment;
  const visit = {
    outcome: 'skipped',
    reason: 'blocked',
    status: null,
    attempts: 0,
    fetchedAt: null,
    redirectTo: null,
  } as const;
  await retireContent(
    tx,
    urls.map(({ host, key }) => ({ host, key, endedBy: 'removed', visit, ...moment })),
  );
  await forgetMedia(tx, urls);
  await removeEntries(tx, urls);
  const versions = await tx.bulk<UrlKey, { key: string; hash: string }>(DROP_HISTORY, urls);
  await notePurgedBodies(tx, versions);
  return new Set(versions.map(({ key }) => key)).size;
}

/** Those of `named` that no page uses any more, and what they redirect to. */
async function unusedMedia(tx: Transaction, named: UrlKey[], except: readonly UrlKey[]): Promise<UrlKey[]> {
  const seen = new Set(except.map(({ key }) => key));
  const unused: UrlKey[] = [];
  for (let hop = 0, next = named; next.length > 0 && hop < MAX_HOPS; hop++) {
    const found = await tx.bulk<UrlKey, UrlKey>(
      UNUSED_MEDIA,
      next.filter(({ key }) => !seen.has(key) && seen.add(key)),
    );
    for (const url of found) unused.push(url);
    next = await tx.bulk<UrlKey, UrlKey>(REDIRECT_TARGETS, found);
  }
  return unused;
}

/** A site's images are often on another host, so media go with the last page that used them. */
async function purgeBatch(tx: Transaction, block: BlockRule, urls: readonly UrlKey[]): Promise<number> {
  const named = await tx.bulk<UrlKey, UrlKey>(MEDIA_OF_PAGES, urls);
  await markSkipped(tx, urls, 'blocked', describeBlock(block));
  const dropped = await dropContent(tx, urls);
  const media = await unusedMedia(tx, named, urls);
  await markSkipped(tx, media, 'purged', `only pages under ${describeBlock(block)} used it`);
  return dropped + (await dropContent(tx, media));
}

/** Removes the versions of the URLs that a block matches, and notes their bodies. Resolves to the number of URLs. */
export async function purgeVersions(db: Database, block: BlockRule): Promise<number> {
  let purged = 0;
  for await (const batch of blockedUrls(db, block, await hostsUnder(db, block.pattern))) {
    const stored = batch.filter(({ version }) => version > 0);
    if (stored.length > 0) purged += await betweenCommits(db, (tx) => purgeBatch(tx, block, stored));
  }
  return purged;
}
