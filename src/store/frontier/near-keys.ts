import type { BulkStatement, Sql, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';

export interface NearCandidate {
  nearKey: number;
  key: string;
  url: string;
  hash: string;
  sketch: Buffer;
}

const FIND: BulkStatement<{ key: number }> = {
  columns: { key: 'bigint' },
  sql: `SELECT n.key AS "nearKey", u.key, u.url, c.hash, c.sketch FROM rows r, near_keys n, contents c, urls u
        WHERE n.key = r.key AND c.id = n.content AND u.host = c.host AND u.key = c.key
          AND c.sketch IS NOT NULL AND u.duplicate_key IS NULL`,
};

// The newest page takes a key over, so a lookup costs the same however large the store is.
const INDEX: BulkStatement<{ key: number; content: number }> = {
  columns: { key: 'bigint', content: 'bigint' },
  sql: `INSERT INTO near_keys (key, content) SELECT r.key, r.content FROM rows r WHERE true
        ON CONFLICT (key) DO UPDATE SET content = excluded.content`,
};

/** Current originals that share one of these keys. */
export function findNearCandidates(sql: Sql, keys: Iterable<number>): Promise<NearCandidate[]> {
  return sql.bulk<{ key: number }, NearCandidate>(
    FIND,
    Array.from(keys, (key) => ({ key })),
  );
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

// One whose body was dropped is fetched again in the next cycle.
const UNMARK: BulkStatement<NearMark> = {
  columns: { host: 'text', key: 'text', originalKey: 'text', originalHash: 'text' },
  sql: `UPDATE urls SET duplicate_of = NULL, duplicate_key = NULL,
          outcome = CASE WHEN urls.content_hash IS NULL THEN urls.outcome ELSE 'stored' END,
          next_visit_at = CASE WHEN urls.content_hash IS NULL THEN NOW_MS ELSE urls.next_visit_at END
        FROM rows r WHERE urls.host = r.host AND urls.key = r.key AND urls.duplicate_key = r.originalKey
          AND NOT EXISTS (SELECT 1 FROM contents c WHERE c.hash = r.originalHash AND c.key = r.originalKey)`,
};

/** Clears the near-duplicate marks whose original has changed or gone since they were made. */
export async function unmarkOutdated(tx: Transaction, marks: readonly NearMark[]): Promise<void> {
  await tx.bulk(UNMARK, marks);
}
