import type { BulkStatement, Transaction } from '../database.ts';
import type { BodyLocation } from './contents.ts';

/** A body that a feature made from another, and that belongs to no URL. */
type DerivedBody = BodyLocation & { contentHash: string };

// A URL's own record of the same bytes stays, with its headers.
const UPSERT: BulkStatement<DerivedBody> = {
  columns: { contentHash: 'hash', file: 'text', offset: 'bigint', length: 'bigint' },
  sql: `INSERT INTO contents (hash, file, start, length) SELECT r.contentHash, r.file, r.offset, r.length FROM rows r WHERE true
        ON CONFLICT (hash) DO UPDATE SET file = excluded.file, start = excluded.start, length = excluded.length
        WHERE contents.key IS NULL`,
};

export async function recordDerivedBodies(tx: Transaction, bodies: readonly DerivedBody[]): Promise<void> {
  await tx.bulk(UPSERT, [...new Map(bodies.map((body) => [body.contentHash, body])).values()]);
}

/** For a feature's worker that has died: its blob files will be truncated to their committed lengths. */
export async function revokeWriter(tx: Transaction, worker: string): Promise<void> {
  await tx.run('INSERT INTO revoked_workers (id) VALUES (?) ON CONFLICT DO NOTHING', [worker]);
}
