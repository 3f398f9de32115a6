import type { BulkStatement, Sql } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import { recordChanges } from './changes.ts';

export interface Use extends UrlKey {
  alt: string | null;
  caption: string | null;
}

/** All the media that one page names. */
export interface PageUses extends UrlKey {
  uses: Use[];
}

type UseRow = Use & { pageHost: string; pageKey: string };

const READ: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  shardBy: 'host',
  sql: `SELECT m.page_host AS "pageHost", m.page_key AS "pageKey", m.host, m.key, m.alt, m.caption
        FROM rows r, media_uses m WHERE m.page_host = r.host AND m.page_key = r.key`,
};

const DROP: BulkStatement<UseRow> = {
  columns: { pageHost: 'text', pageKey: 'text', key: 'text' },
  shardBy: 'pageHost',
  sql: `DELETE FROM media_uses USING rows r
        WHERE media_uses.page_host = r.pageHost AND media_uses.page_key = r.pageKey AND media_uses.key = r.key`,
};

const ADD: BulkStatement<UseRow> = {
  columns: { pageHost: 'text', pageKey: 'text', host: 'text', key: 'text', alt: 'text', caption: 'text' },
  sql: `INSERT INTO media_uses (page_host, page_key, host, key, alt, caption)
        SELECT r.pageHost, r.pageKey, r.host, r.key, r.alt, r.caption FROM rows r`,
};

const identityOf = ({ pageKey, key, alt, caption }: UseRow): string => JSON.stringify([pageKey, key, alt, caption]);

function without(rows: readonly UseRow[], others: readonly UseRow[]): UseRow[] {
  const identities = new Set(others.map(identityOf));
  return rows.filter((row) => !identities.has(identityOf(row)));
}

/** Writes only what differs, so that a page that has not changed costs one read. */
export async function replaceUses(tx: Sql, pages: readonly PageUses[]): Promise<void> {
  const latest = [...new Map(pages.map((page) => [page.key, page])).values()];
  const before = await tx.bulk<UrlKey, UseRow>(READ, latest);
  const after = latest.flatMap(({ host, key, uses }) => uses.map((use) => ({ ...use, pageHost: host, pageKey: key })));
  const [dropped, added] = [without(before, after), without(after, before)];
  await tx.bulk(DROP, dropped);
  await tx.bulk(ADD, added);
  await recordChanges(tx, [...dropped, ...added]);
}

/** For URLs whose content is purged: pages lose the tags that they gave, and media leave the search index. */
export async function forgetMedia(tx: Sql, urls: readonly UrlKey[]): Promise<void> {
  if (!(await tx.get('SELECT 1 FROM media_uses LIMIT 1')) && !(await tx.get('SELECT 1 FROM media_files LIMIT 1')))
    return;
  await replaceUses(
    tx,
    urls.map(({ host, key }) => ({ host, key, uses: [] })),
  );
  await recordChanges(tx, urls);
}
