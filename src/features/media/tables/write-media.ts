import type { BulkStatement, Sql, Transaction } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import type { VisitResult } from '../../../store/frontier/visit-result.ts';
import type { MediaType } from '../media-type.ts';
import { noteMediaChanges } from './changes.ts';
import { type PageUses, replaceUses } from './uses.ts';

export type MediaFile = MediaType & { hash: string };

export interface MediaRedirect {
  key: string;
  toHost: string;
  toKey: string;
}

/** What a batch says about media and link checks. Every list is empty in a crawl that has neither. */
export interface MediaFacts {
  uses: PageUses[];
  mediaFiles: MediaFile[];
  mediaRedirects: MediaRedirect[];
}

const ENQUEUE: BulkStatement<MediaFile> = {
  columns: { hash: 'text', kind: 'text', type: 'text', extension: 'text' },
  sql: `INSERT INTO media_files (hash, kind, type, extension, state, since)
        SELECT r.hash, r.kind, r.type, r.extension, 'queued', NOW_MS FROM rows r WHERE true ON CONFLICT DO NOTHING`,
};

const DROP_REDIRECT: BulkStatement<{ key: string }> = {
  columns: { key: 'text' },
  sql: 'DELETE FROM media_redirects WHERE key IN (SELECT r.key FROM rows r) RETURNING to_host AS host, to_key AS key',
};

const ADD_REDIRECT: BulkStatement<MediaRedirect> = {
  columns: { key: 'text', toHost: 'text', toKey: 'text' },
  sql: 'INSERT INTO media_redirects (key, to_host, to_key) SELECT r.key, r.toHost, r.toKey FROM rows r',
};

export async function isMediaFile(sql: Sql, hash: string): Promise<boolean> {
  return (await sql.get('SELECT 1 FROM media_files WHERE hash = ?', [hash])) !== undefined;
}

/** Follows `writeResults`, which gives new bodies their rows. */
export async function writeMedia(
  tx: Transaction,
  facts: Partial<MediaFacts>,
  results: readonly VisitResult[],
): Promise<void> {
  const { uses = [], mediaFiles = [], mediaRedirects = [] } = facts;
  const removed = results.filter(({ queued, version }) => version === 'remove' && queued.kind === 'page');
  await replaceUses(tx, [...uses, ...removed.map(({ queued: { host, key } }) => ({ host, key, uses: [] }))]);
  await tx.bulk(
    ENQUEUE,
    mediaFiles.toSorted((a, b) => (a.hash < b.hash ? -1 : 1)),
  );
  const changed = results
    .filter(({ queued, version, outcome }) => queued.kind === 'media' && (version !== 'keep' || outcome === 'redirect'))
    .map(({ queued }) => queued);
  const formerTargets = await tx.bulk<{ key: string }, UrlKey>(DROP_REDIRECT, changed);
  await tx.bulk(ADD_REDIRECT, mediaRedirects);
  await noteMediaChanges(tx, [...changed, ...formerTargets]);
}
