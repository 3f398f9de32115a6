import type { BulkStatement, Sql, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { urlSql } from '../short-urls.ts';
import { urlUpdate } from './update-urls.ts';

export interface NearCandidate {
  nearKey: number;
  key: string;
  url: string;
  hash: string;
  sketch: Buffer;
}

const FIND: BulkStatement<{ key: number }> = {
  columns: { key: 'bigint' },
  shardBy: 'key',
  sql: 'SELECT n.key AS "nearKey", n.content FROM rows r, near_keys n WHERE n.key = r.key',
};

type Sketched = UrlKey & { id: number; hash: string; sketch: Buffer };

const SKETCHES: BulkStatement<{ content: number }> = {
  columns: { content: 'bigint' },
  sql: `SELECT c.id, c.host, c.key, c.hash, c.sketch FROM rows r, contents c
        WHERE c.id = r.content AND c.sketch IS NOT NULL AND c.key IS NOT NULL`,
};

const ORIGINALS: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: `SELECT u.key, ${urlSql('u')} AS url FROM rows r, urls u
        WHERE u.host = r.host AND u.key = r.key AND u.duplicate_key IS NULL`,
};

// The newest page takes a key over, so a lookup costs the same however large the store is.
const INDEX: BulkStatement<{ key: number; content: number }> = {
  columns: { key: 'bigint', content: 'bigint' },
  sql: `INSERT INTO near_keys (key, content) SELECT r.key, r.content FROM rows r WHERE true
        ON CONFLICT (key) DO UPDATE SET content = excluded.content`,
};

/** Current originals that share one of these keys. */
export async function findNearCandidates(sql: Sql, keys: Iterable<number>): Promise<NearCandidate[]> {
  type Match = { nearKey: number; content: number };
  const matches = await sql.bulk<{ key: number }, Match>(
    FIND,
    Array.from(keys, (key) => ({ key })),
  );
  const distinct = [...new Map(matches.map((match) => [match.content, match])).values()];
  const bodies = new Map((await sql.bulk<Match, Sketched>(SKETCHES, distinct)).map((body) => [body.id, body]));
  const originals = await sql.bulk<UrlKey, { key: string; url: string }>(ORIGINALS, [...bodies.values()]);
  const urls = new Map(originals.map(({ key, url }) => [key, url]));
  return matches.flatMap(({ nearKey, content }) => {
    const body = bodies.get(content);
    const url = body && urls.get(body.key);
    return url ? { nearKey, key: body.key, url, hash: body.hash, sketch: body.sketch } : [];
  });
}

export async function indexNearKeys(tx: Transaction, contentByKey: ReadonlyMap<number, number>): Promise<void> {
  const rows = Array.from(contentByKey, ([key, content]) => ({ key, content }));
  await tx.bulk(
    INDEX,
    rows.sort((a, b) => a.key - b.key),
  );
}

export interface NearMark extends UrlKey {
  originalKey: string;
  originalHash: string;
}

const ORIGINAL_OF: BulkStatement<{ hash: string }> = {
  columns: { hash: 'hash' },
  shardBy: 'hash',
  sql: 'SELECT c.hash, c.key FROM rows r, contents c WHERE c.hash = r.hash',
};

// One whose body was dropped is fetched again in the next cycle.
const unmark = urlUpdate<NearMark>({
  columns: { originalKey: 'text' },
  set: `duplicate_of = NULL, duplicate_key = NULL,
    outcome = CASE WHEN urls.content_hash IS NULL THEN urls.outcome ELSE 'stored' END,
    next_visit_at = CASE WHEN urls.content_hash IS NULL THEN NOW_MS ELSE urls.next_visit_at END`,
  where: 'urls.duplicate_key = r.originalKey',
});

/** Clears the near-duplicate marks whose original has changed or gone since they were made. */
export async function unmarkOutdated(tx: Transaction, marks: readonly NearMark[]): Promise<void> {
  const hashes = Array.from(new Set(marks.map(({ originalHash }) => originalHash)), (hash) => ({ hash }));
  const rows = await tx.bulk<{ hash: string }, { hash: string; key: string | null }>(ORIGINAL_OF, hashes);
  const originals = new Map(rows.map(({ hash, key }) => [hash, key]));
  await unmark(
    tx,
    marks.filter(({ originalHash, originalKey }) => originals.get(originalHash) !== originalKey),
  );
}
