import { URL_KINDS, type UrlKind } from '../../core/url-kinds.ts';
import { isNearDuplicate } from '../../parse/fingerprint/near-duplicate.ts';
import type { BulkStatement, Transaction } from '../database.ts';
import { announce, type ChangeVisit, type NewChange } from '../feed/announce.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { urlSql } from '../short-urls.ts';
import { KEEP_STATE, recordUpdates, STATES, type UpdatedUrl, urlUpdate } from './update-urls.ts';
import type { VisitResult } from './visit-result.ts';

export interface Retirement extends UrlKey {
  endedBy: 'changed' | 'removed';
  at: number;
  /** The cycle that the feed names. */
  cycle: number;
  /** The visit that ended it. Without one, the feed gives the outcome that the URL then has. */
  visit?: ChangeVisit & Partial<Pick<VisitResult, 'version'>>;
}

const COLUMNS = { host: 'text', key: 'text', endedBy: 'text', at: 'bigint' } as const;

const KEEP_VERSION: BulkStatement<Retirement> = {
  columns: COLUMNS,
  sql: `INSERT INTO versions (host, key, version, content_hash, changed_at, ended_at, ended_by, content_type, charset,
          size, title, description, language, canonical, data, reply_hash)
        SELECT u.host, u.key, u.version, u.content_hash, u.changed_at, r.at, r.endedBy, u.content_type, u.charset,
          u.size, u.title, u.description, u.language, u.canonical, u.data, u.reply_hash
        FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key AND u.content_hash IS NOT NULL
        ON CONFLICT DO NOTHING RETURNING host, key, content_hash AS hash`,
};

const clear = urlUpdate<Retirement, Cleared>({
  set: `content_hash = NULL, text_hash = NULL, changed_at = NULL, content_type = NULL, charset = NULL, size = NULL,
    title = NULL, description = NULL, language = NULL, canonical = NULL, duplicate_of = NULL, duplicate_key = NULL,
    data = NULL, reply_hash = NULL, loads = NULL, etag = NULL, last_modified = NULL`,
  returning: 'urls.key, urls.kind, urls.version',
});

interface Cleared {
  key: string;
  kind: UrlKind;
  version: number;
}

interface Retired extends UrlKey {
  hash: string;
}

const DISOWN: BulkStatement<Retired> = {
  columns: { key: 'text', hash: 'hash' },
  shardBy: 'hash',
  sql: 'UPDATE contents SET host = NULL, key = NULL FROM rows r WHERE contents.hash = r.hash AND contents.key = r.key',
};

const HAS_DUPLICATES: BulkStatement<Retired> = {
  columns: { key: 'text' },
  sql: 'SELECT DISTINCT u.duplicate_key AS key FROM rows r, urls u WHERE u.duplicate_key = r.key',
};

const UNMARK_DUPLICATE = `duplicate_of = NULL, duplicate_key = NULL,
  outcome = CASE WHEN outcome IN ('duplicate', 'near-duplicate') THEN 'stored' ELSE outcome END`;

/** With `outcome` and `reason`, the columns of a `Repointed`. */
export const AS_CHANGE = `host, key, kind, version, status, attempts, fetched_at AS "fetchedAt",
  redirect_to AS "redirectTo", duplicate_of AS "duplicateOf", content_hash AS hash`;

export type Repointed = Omit<NewChange, 'change' | 'cycle' | 'at'> & { kind: UrlKind; hash: string | null };

/** After a small edit, a page can still be the original of its near-duplicates. */
async function staysNear(tx: Transaction, hash: string, { visit }: Retirement): Promise<boolean> {
  const next = typeof visit?.version === 'object' ? visit.version.near : null;
  if (!next) return false;
  const old = await tx.get<{ sketch: Buffer | null }>('SELECT sketch FROM contents WHERE hash = HASH(?)', [hash]);
  return old?.sketch ? isNearDuplicate(old.sketch, next.sketch) : false;
}

/** Resolves to the URLs whose `duplicateOf` it changed. */
async function promoteDuplicate(tx: Transaction, { key, hash }: Retired, retirement: Retirement): Promise<Repointed[]> {
  const firstDuplicate = `SELECT host, key, ${urlSql('urls')} AS url FROM urls
    WHERE duplicate_key = ? AND content_hash = HASH(?) ORDER BY depth, url LIMIT 1`;
  async function update(rest: string, parameters: string[]): Promise<Repointed[]> {
    const query = `UPDATE urls SET ${KEEP_STATE}, ${rest} RETURNING ${STATES}, ${AS_CHANGE}`;
    const rows = await tx.all<Repointed & UpdatedUrl>(query, parameters);
    await recordUpdates(tx, rows);
    return rows;
  }
  for (;;) {
    const successor = await tx.get<UrlKey & { url: string }>(firstDuplicate, [key, hash]);
    if (!successor) break;
    const promoted = await update(
      `${UNMARK_DUPLICATE} WHERE host = ? AND key = ? AND duplicate_key = ? AND content_hash = HASH(?)`,
      [successor.host, successor.key, key, hash],
    );
    // Its own worker has changed it since it was read.
    if (promoted.length === 0) continue;
    await tx.run('UPDATE contents SET host = ?, key = ? WHERE hash = HASH(?)', [successor.host, successor.key, hash]);
    const others = await update('duplicate_of = ?, duplicate_key = ? WHERE duplicate_key = ?', [
      successor.url,
      successor.key,
      key,
    ]);
    return promoted.concat(others);
  }
  if (await staysNear(tx, hash, retirement)) return [];
  const alone = await update(`${UNMARK_DUPLICATE} WHERE duplicate_key = ? AND content_hash IS NOT NULL`, [key]);
  // Near-duplicates whose bodies were dropped are now worth fetching.
  await tx.run('UPDATE urls SET next_visit_at = NOW_MS WHERE duplicate_key = ?', [key]);
  return alone;
}

const NO_VISIT = { outcome: null, reason: null, status: null, attempts: null, fetchedAt: null, redirectTo: null };

function removalOf({ host, key, cycle, at, visit }: Retirement, version: number): NewChange {
  const { outcome, reason, status, attempts, fetchedAt, redirectTo } = visit ?? NO_VISIT;
  // biome-ignore format: a row
  return {
    host, key, change: 'removed', version, cycle, at,
    outcome, reason, status, attempts, fetchedAt, redirectTo, duplicateOf: null,
  };
}

/**
 * Ends the current version of these URLs. It joins their history, and a duplicate becomes the original.
 * The feed reports that too, or a consumer that leaves out duplicates would lose the content.
 */
export async function retireContent(tx: Transaction, retirements: readonly Retirement[]): Promise<void> {
  const retired = await tx.bulk<Retirement, Retired>(KEEP_VERSION, retirements);
  const cleared = new Map((await clear(tx, retirements)).map((row) => [row.key, row]));
  await tx.bulk(DISOWN, retired);
  const copied = new Set((await tx.bulk<Retired, { key: string }>(HAS_DUPLICATES, retired)).map(({ key }) => key));
  const byKey = new Map(retirements.map((retirement) => [retirement.key, retirement]));
  const changes: NewChange[] = [];
  for (const original of retired) {
    const retirement = byKey.get(original.key) as Retirement;
    const { kind, version } = cleared.get(original.key) as Cleared;
    const { cycle, at } = retirement;
    if (retirement.endedBy === 'removed' && !URL_KINDS[kind].isFile) changes.push(removalOf(retirement, version));
    if (!copied.has(original.key)) continue;
    for (const page of await promoteDuplicate(tx, original, retirement)) {
      if (page.hash !== null && !URL_KINDS[page.kind].isFile) changes.push({ ...page, change: 'changed', cycle, at });
    }
  }
  await announce(tx, changes);
}
