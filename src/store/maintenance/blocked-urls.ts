import { type BlockRule, Blocks, describeBlock, hostnameIn } from '../../url/blocks.ts';
import { hostOf } from '../../url/host.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { betweenCommits, readStoredSettings } from '../control/control.ts';
import type { Database, Sql, Transaction } from '../database.ts';
import type { UrlKey } from '../frontier/requeue.ts';
import { retireContent } from '../frontier/retire-content.ts';
import { urlUpdate } from '../frontier/update-urls.ts';
import { urlSql } from '../short-urls.ts';
import { byKey } from './batches.ts';

export interface BlockedUrl extends UrlKey {
  url: string;
  outcome: string;
  /** 0 if it never had content. */
  version: number;
}

const BATCH = 500;

const skip = urlUpdate<UrlKey & { reason: string; detail: string }>({
  columns: { reason: 'text', detail: 'text' },
  set: "outcome = 'skipped', reason = r.reason, detail = r.detail, place = NULL, next_visit_at = NULL",
});

const DELETE_VERSIONS = byKey(`DELETE FROM versions USING rows r WHERE versions.host = r.host AND versions.key = r.key
  RETURNING versions.key, content_hash AS hash, reply_hash AS "replyHash"`);

/** The values of `urls.host` under which a pattern can match. Null when that is all of them. */
export async function hostsUnder(sql: Sql, pattern: string): Promise<string[] | null> {
  const hostname = hostnameIn(pattern);
  if (hostname === null) return null;
  const { politeBy = 'host' } = await readStoredSettings(sql);
  const below = await sql.all<{ host: string }>('SELECT host FROM hosts WHERE host LIKE ?', [`%.${hostname}`]);
  return [...new Set([hostOf(hostname, politeBy), ...below.map(({ host }) => host)])];
}

export type Matcher = (url: string | null) => boolean;

export function matcherOf(block: BlockRule): Matcher {
  const blocks = new Blocks([block]);
  return (url) => {
    const parsed = url === null ? null : parseUrl(url);
    return parsed !== null && blocks.match(parsed) !== null;
  };
}

/** Batches of the known URLs that a block matches, among `hosts` or else everywhere. */
export async function* blockedUrls(sql: Sql, block: BlockRule, hosts: string[] | null): AsyncGenerator<BlockedUrl[]> {
  const matches = matcherOf(block);
  const range = hosts ? 'host = ? AND key > ?' : '(host, key) > (?, ?)';
  for (const host of hosts ?? ['']) {
    for (let after: UrlKey | undefined = { host, key: '' }; after; ) {
      const rows: BlockedUrl[] = await sql.all(
        `SELECT host, key, ${urlSql('urls')} AS url, outcome, version FROM urls
         WHERE ${range} ORDER BY host, key LIMIT ${BATCH}`,
        [after.host, after.key],
      );
      const matching = rows.filter(({ url }) => matches(url));
      if (matching.length > 0) yield matching;
      after = rows[BATCH - 1];
      await new Promise(setImmediate);
    }
  }
}

export async function markSkipped(
  tx: Transaction,
  urls: readonly UrlKey[],
  reason: string,
  detail: string,
): Promise<void> {
  await skip(
    tx,
    urls.map(({ host, key }) => ({ host, key, reason, detail })),
  );
}

/** Workers skip a blocked URL when they reach it. This does it now, so that reports say so with no worker running. */
export async function skipWaitingUrls(db: Database, block: BlockRule, hosts: string[]): Promise<void> {
  for await (const batch of blockedUrls(db, block, hosts)) {
    const waiting = batch.filter(({ outcome }) => outcome === 'queued' || outcome === 'deferred');
    if (waiting.length > 0) await betweenCommits(db, (tx) => markSkipped(tx, waiting, 'blocked', describeBlock(block)));
  }
}

/** Ends the current version of each URL, with a removal in the feed, and deletes all its versions. Resolves to their bodies. */
export async function deleteVersions(
  tx: Transaction,
  urls: readonly UrlKey[],
): Promise<{ key: string; hash: string }[]> {
  const now = await tx.get<{ at: number; cycle: number }>(
    'SELECT NOW_MS AS at, coalesce(cycle, 0) AS cycle FROM crawl',
  );
  const { at, cycle } = now as NonNullable<typeof now>;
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
    urls.map(({ host, key }) => ({ host, key, endedBy: 'removed', visit, at, cycle })),
  );
  const versions = await tx.bulk<UrlKey, { key: string; hash: string; replyHash: string | null }>(
    DELETE_VERSIONS,
    urls,
  );
  return versions.flatMap(({ key, hash, replyHash }) => [
    { key, hash },
    ...(replyHash ? [{ key, hash: replyHash }] : []),
  ]);
}
