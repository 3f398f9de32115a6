import type { BulkStatement, Transaction } from '../database.ts';

export interface Retirement {
  host: string;
  key: string;
  endedBy: 'changed' | 'removed';
  at: number;
  /** The cycle that the feed names. */
  cycle: number;
}

const COLUMNS = { host: 'text', key: 'text', endedBy: 'text', at: 'bigint', cycle: 'bigint' } as const;

const KEEP_VERSION: BulkStatement<Retirement> = {
  columns: COLUMNS,
  sql: `INSERT INTO versions (host, key, version, content_hash, changed_at, ended_at, ended_by, content_type, charset,
          size, title, description, language, canonical, data)
        SELECT u.host, u.key, u.version, u.content_hash, u.changed_at, r.at, r.endedBy, u.content_type, u.charset,
          u.size, u.title, u.description, u.language, u.canonical, u.data
        FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key AND u.content_hash IS NOT NULL
        ON CONFLICT DO NOTHING RETURNING host, key, content_hash AS hash`,
};

const ANNOUNCE_REMOVAL: BulkStatement<Retirement> = {
  columns: COLUMNS,
  sql: `INSERT INTO changes (host, key, change, version, cycle, at)
        SELECT u.host, u.key, 'removed', u.version, r.cycle, r.at FROM rows r, urls u
        WHERE u.host = r.host AND u.key = r.key AND u.content_hash IS NOT NULL AND u.kind <> 'media'`,
};

const CLEAR: BulkStatement<Retirement> = {
  columns: COLUMNS,
  sql: `UPDATE urls SET content_hash = NULL, text_hash = NULL, changed_at = NULL, content_type = NULL, charset = NULL,
          size = NULL, title = NULL, description = NULL, language = NULL, canonical = NULL, duplicate_of = NULL,
          duplicate_key = NULL, data = NULL, etag = NULL, last_modified = NULL
        FROM rows r WHERE urls.host = r.host AND urls.key = r.key`,
};

interface Retired {
  host: string;
  key: string;
  hash: string;
}

const DISOWN: BulkStatement<Retired> = {
  columns: { key: 'text', hash: 'text' },
  sql: 'UPDATE contents SET host = NULL, key = NULL FROM rows r WHERE contents.hash = r.hash AND contents.key = r.key',
};

const HAS_DUPLICATES: BulkStatement<Retired> = {
  columns: { key: 'text' },
  sql: `SELECT one.key FROM rows r,
          LATERAL (SELECT duplicate_key AS key FROM urls u WHERE u.duplicate_key = r.key LIMIT 1) one`,
};

const STAND_ALONE = `duplicate_of = NULL, duplicate_key = NULL,
  outcome = CASE WHEN outcome IN ('duplicate', 'near-duplicate') THEN 'stored' ELSE outcome END`;

async function promoteDuplicate(tx: Transaction, { key, hash }: Retired, removed: boolean): Promise<void> {
  const heir = await tx.get<{ host: string; key: string; url: string }>(
    'SELECT host, key, url FROM urls WHERE duplicate_key = ? AND content_hash = ? ORDER BY depth, url LIMIT 1 FOR UPDATE',
    [key, hash],
  );
  if (heir) {
    await tx.run(`UPDATE urls SET ${STAND_ALONE} WHERE host = ? AND key = ?`, [heir.host, heir.key]);
    await tx.run('UPDATE contents SET host = ?, key = ? WHERE hash = ?', [heir.host, heir.key, hash]);
    await tx.run('UPDATE urls SET duplicate_of = ?, duplicate_key = ? WHERE duplicate_key = ?', [
      heir.url,
      heir.key,
      key,
    ]);
  } else if (removed) {
    await tx.run(`UPDATE urls SET ${STAND_ALONE} WHERE duplicate_key = ? AND content_hash IS NOT NULL`, [key]);
    // Near-duplicates whose bodies were dropped are now worth fetching.
    await tx.run('UPDATE urls SET next_visit_at = NOW_MS WHERE duplicate_key = ?', [key]);
  }
}

/** Ends the current version of these URLs. It joins their history, and a duplicate becomes the original. */
export async function retireContent(tx: Transaction, retirements: readonly Retirement[]): Promise<void> {
  const removals = retirements.filter(({ endedBy }) => endedBy === 'removed');
  const retired = await tx.bulk<Retirement, Retired>(KEEP_VERSION, retirements);
  await tx.bulk(ANNOUNCE_REMOVAL, removals);
  await tx.bulk(CLEAR, retirements);
  await tx.bulk(DISOWN, retired);
  const copied = new Set((await tx.bulk<Retired, { key: string }>(HAS_DUPLICATES, retired)).map(({ key }) => key));
  const removed = new Set(removals.map(({ key }) => key));
  for (const original of retired)
    if (copied.has(original.key)) await promoteDuplicate(tx, original, removed.has(original.key));
}
