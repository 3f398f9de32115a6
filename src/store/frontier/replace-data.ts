import { betweenCommits } from '../control/control.ts';
import type { BulkStatement, Database } from '../database.ts';
import { announce } from '../feed/announce.ts';
import { AS_CHANGE, type Repointed } from './retire-content.ts';

/** A new result of the `extract` hook for the body with this hash. */
export interface NewData {
  pageHost: string;
  pageKey: string;
  bodyHash: string;
  json: string | null;
}

// A page that got another body meanwhile keeps the data that came with it.
const REPLACE: BulkStatement<NewData> = {
  columns: { pageHost: 'text', pageKey: 'text', bodyHash: 'hash', json: 'text' },
  shardBy: 'pageHost',
  sql: `UPDATE urls SET data = r.json FROM rows r
        WHERE urls.host = r.pageHost AND urls.key = r.pageKey AND urls.content_hash = r.bodyHash
        RETURNING outcome, reason, ${AS_CHANGE}`,
};

/** Replaces the data of current versions, and tells the feed. Resolves to how many it replaced. */
export async function replaceData(db: Database, pages: readonly NewData[], at: number): Promise<number> {
  if (pages.length === 0) return 0;
  return betweenCommits(db, async (tx) => {
    const { cycle } = (await tx.get('SELECT cycle FROM crawl')) as { cycle: number };
    const replaced = await tx.bulk<NewData, Repointed>(REPLACE, pages);
    await announce(
      tx,
      replaced.map((page) => ({ ...page, change: 'changed', cycle, at })),
    );
    return replaced.length;
  });
}
