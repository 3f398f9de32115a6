// What a purge must remove of an archive. It only reads, so a dry run and the purge itself agree.
import type { Sql } from '../../store/database.ts';
import { byKey, readAll, scan } from '../../store/maintenance/batches.ts';
import { blockedUrls, hostsUnder, matcherOf } from '../../store/maintenance/blocked-urls.ts';
import type { UrlKey } from '../../store/read/url-keys.ts';
import type { BlockRule } from '../../url/blocks.ts';
import type { RecordedUrls } from '../complaints/index.ts';
import { hasExchanges } from './tables/exchanges.ts';
import { allUses, usesOf } from './tables/uses.ts';

type Urls = Map<string, UrlKey>;

const BATCH = 500;

const NEXT_ON_HOST = `SELECT DISTINCT host, key, url FROM exchanges WHERE host = ? AND key > ? ORDER BY key LIMIT ${BATCH}`;

const WITH_USES = byKey('SELECT a.host, a.key FROM rows r, asset_uses a WHERE a.host = r.host AND a.key = r.key');

/** A seed, and a page or a media file that was fetched, were asked for in their own right. */
const OWN_RIGHT = byKey(`SELECT u.host, u.key FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key
  AND (u.seed = 1 OR (u.kind <> 'asset' AND (u.outcome <> 'skipped' OR u.version > 0)))`);

async function* exchangeUrls(sql: Sql, hosts: string[] | null): AsyncGenerator<(UrlKey & { url: string })[]> {
  if (hosts === null)
    return yield* scan(sql, { table: 'exchanges', columns: 'host, key, url', order: ['host', 'key'] });
  for (const host of hosts) {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const rows: (UrlKey & { url: string })[] = await sql.all(NEXT_ON_HOST, [host, after]);
      yield rows;
      after = rows[BATCH - 1]?.key;
    }
  }
}

async function blockedAmongRecorded(sql: Sql, block: BlockRule): Promise<Urls> {
  const hosts = await hostsUnder(sql, block.pattern);
  const matches = matcherOf(block);
  const blocked: Urls = new Map();
  for await (const rows of exchangeUrls(sql, hosts))
    for (const { host, key, url } of rows) if (matches(url)) blocked.set(key, { host, key });
  // A route, or a page that says noindex, has uses and no exchange.
  for await (const rows of blockedUrls(sql, block, hosts))
    for (const url of await sql.bulk<UrlKey, UrlKey>(WITH_USES, rows)) blocked.set(url.key, url);
  return blocked;
}

/** All that `blocked` use, directly or through other assets. Those that lie further away come later. */
async function usedBy(sql: Sql, blocked: Urls): Promise<Urls> {
  const used: Urls = new Map();
  for (let users = [...blocked.values()]; users.length > 0; ) {
    const next: Urls = new Map();
    for (let at = 0; at < users.length; at += BATCH) {
      for (const { host, key } of await usesOf(sql, users.slice(at, at + BATCH)))
        if (!blocked.has(key) && !used.has(key)) next.set(key, { host, key });
    }
    for (const { key } of await readAll<UrlKey, UrlKey>(sql, [OWN_RIGHT], [...next.values()])) next.delete(key);
    for (const [key, url] of next) used.set(key, url);
    users = [...next.values()];
  }
  return used;
}

/** Takes from `candidates` what any URL that stays uses, or has used. */
async function dropStillUsed(sql: Sql, candidates: Urls, blocked: Urls): Promise<void> {
  const ofCandidates = new Map<string, string[]>();
  const staying = new Set<string>();
  for await (const { user, uses } of allUses(sql)) {
    const keys = uses.map(({ key }) => key).filter((key) => candidates.has(key));
    if (candidates.has(user)) ofCandidates.set(user, keys.concat(ofCandidates.get(user) ?? []));
    else if (!blocked.has(user)) for (const key of keys) staying.add(key);
  }
  for (const key of staying) {
    candidates.delete(key);
    for (const used of ofCandidates.get(key) ?? []) staying.add(used);
  }
}

export async function recordedUrls(sql: Sql, block: BlockRule): Promise<RecordedUrls> {
  if (!(await hasExchanges(sql))) return { blocked: [], unused: [] };
  const blocked = await blockedAmongRecorded(sql, block);
  const unused = await usedBy(sql, blocked);
  if (unused.size > 0) await dropStillUsed(sql, unused, blocked);
  return { blocked: [...blocked.values()], unused: [...unused.values()].reverse() };
}
