import type { ExtensionCommit } from '../../../engine/extension.ts';
import type { RowType } from '../../../engine/handler.ts';
import type { BulkStatement, Sql, Transaction } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import type { MediaType } from '../media-type.ts';
import { recordChanges } from './changes.ts';
import { type PageUses, replaceUses } from './uses.ts';

type MediaFile = MediaType & { hash: string };

interface MediaRedirect {
  key: string;
  toHost: string;
  toKey: string;
}

/** About what one use of media takes in memory. */
const USE_BYTES = 500;

export const PAGE_USES: RowType<PageUses> = { bytesOf: ({ uses }) => uses.length * USE_BYTES };
export const MEDIA_FILES: RowType<MediaFile> = {};
export const MEDIA_REDIRECTS: RowType<MediaRedirect> = {};

const ENQUEUE: BulkStatement<MediaFile> = {
  columns: { hash: 'hash', kind: 'text', type: 'text', extension: 'text' },
  sql: `INSERT INTO media_files (hash, kind, type, extension, state, since)
        SELECT r.hash, r.kind, r.type, r.extension, 'queued', NOW_MS FROM rows r WHERE true ON CONFLICT DO NOTHING`,
};

export const DROP_REDIRECT: BulkStatement<{ key: string }> = {
  columns: { key: 'text' },
  shardBy: 'key',
  sql: 'DELETE FROM media_redirects USING rows r WHERE media_redirects.key = r.key RETURNING to_host AS host, to_key AS key',
};

const ADD_REDIRECT: BulkStatement<MediaRedirect> = {
  columns: { key: 'text', toHost: 'text', toKey: 'text' },
  sql: 'INSERT INTO media_redirects (key, to_host, to_key) SELECT r.key, r.toHost, r.toKey FROM rows r',
};

export async function isMediaFile(sql: Sql, hash: string): Promise<boolean> {
  return (await sql.get('SELECT 1 FROM media_files WHERE hash = HASH(?)', [hash])) !== undefined;
}

/** Runs even without --media, since a page that is removed loses the uses that an earlier run recorded. */
export async function writeMedia(tx: Transaction, { results, rowsOf }: ExtensionCommit): Promise<void> {
  const removed = results.filter(({ queued, version }) => version === 'remove' && queued.kind === 'page');
  await replaceUses(tx, [
    ...rowsOf(PAGE_USES),
    ...removed.map(({ queued: { host, key } }) => ({ host, key, uses: [] })),
  ]);
  await tx.bulk(
    ENQUEUE,
    rowsOf(MEDIA_FILES).sort((a, b) => (a.hash < b.hash ? -1 : 1)),
  );
  const changed = results
    .filter(({ queued, version, outcome }) => queued.kind === 'media' && (version !== 'keep' || outcome === 'redirect'))
    .map(({ queued }) => queued);
  const formerTargets = await tx.bulk<{ key: string }, UrlKey>(DROP_REDIRECT, changed);
  await tx.bulk(ADD_REDIRECT, rowsOf(MEDIA_REDIRECTS));
  await recordChanges(tx, [...changed, ...formerTargets]);
}
