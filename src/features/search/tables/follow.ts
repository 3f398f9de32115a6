import type { Database, Sql, Transaction } from '../../../store/database.ts';
import { latestCursor, readChanges } from '../../../store/feed/changes.ts';
import type { UrlKey } from '../../../store/read/url-keys.ts';
import type { SearchableMedia } from '../index.ts';
import { changeIndex, enqueue } from './queue.ts';

const BATCH = 2000;

interface IndexState {
  position: number;
  host: string | null;
  key: string | null;
  queued: number;
}

/** Undefined until the index is first wanted. */
export const readIndexState = (sql: Sql): Promise<IndexState | undefined> =>
  sql.get('SELECT position, walk_host AS host, walk_key AS key, queued FROM search_state');

/** Runs `work` unless another process has moved on from `state` meanwhile. */
function advance(db: Database, state: IndexState | undefined, work: (tx: Transaction) => Promise<unknown>) {
  return changeIndex(db, async (tx) => {
    const now = await readIndexState(tx);
    if (now?.position === state?.position && now?.key === state?.key) await work(tx);
  });
}

/** The walk covers every change up to `position`, since it reads the URLs after they were committed. */
const startWalk = (db: Database, state: IndexState | undefined, position: number): Promise<void> =>
  advance(db, state, async (tx) => {
    if (!state) await tx.run('INSERT INTO search_state (position, queued) VALUES (0, 0)');
    await tx.run("UPDATE search_state SET position = ?, walk_host = '', walk_key = ''", [position]);
  });

async function continueWalk(db: Database, state: IndexState): Promise<void> {
  const rows = await db.all<UrlKey & { hash: string | null; indexed: string | null }>(
    `SELECT u.host, u.key, CASE WHEN u.kind <> 'asset' THEN u.content_hash END AS hash,
       (SELECT s.hash FROM search_urls s WHERE s.host = u.host AND s.key = u.key) AS "indexed"
     FROM urls u WHERE (u.host, u.key) > (?, ?) ORDER BY u.host, u.key LIMIT ${BATCH}`,
    [state.host, state.key],
  );
  const stale = rows.filter(({ hash, indexed }) => hash !== indexed);
  const last = rows[BATCH - 1];
  await advance(db, state, async (tx) => {
    await enqueue(tx, stale);
    await tx.run('UPDATE search_state SET walk_host = ?, walk_key = ?', [last?.host ?? null, last?.key ?? null]);
  });
}

async function followFeed(db: Database, state: IndexState, latest: number): Promise<void> {
  const changes = await readChanges(db, state.position, BATCH);
  const position = state.position + changes.length;
  // A gap means that changes were pruned before they were read.
  if (changes.at(-1)?.cursor !== position) return startWalk(db, state, latest);
  await advance(db, state, async (tx) => {
    await enqueue(tx, changes);
    await tx.run('UPDATE search_state SET position = ?', [position]);
  });
}

/** Resolves to whether there may be more. */
async function queueMediaChanges(db: Database, media: SearchableMedia): Promise<boolean> {
  if ((await media.readChanges(db, 1)).length === 0) return false;
  return changeIndex(db, async (tx) => {
    const changes = await media.readChanges(tx, BATCH);
    await enqueue(tx, changes);
    await media.forgetChanges(tx, changes);
    return changes.length === BATCH;
  });
}

/**
 * Queues every URL that changed before the call, and yields after each batch. It follows the feed; where the feed
 * cannot tell, as for a new index, it walks over the URLs and compares.
 */
export async function* queueChanges(db: Database, media?: SearchableMedia): AsyncGenerator<void> {
  const latest = await latestCursor(db);
  for (;;) {
    const state = await readIndexState(db);
    if (!state) await startWalk(db, state, latest);
    else if (state.key !== null) await continueWalk(db, state);
    else if (state.position < latest) await followFeed(db, state, latest);
    else break;
    yield;
  }
  while (media && (await queueMediaChanges(db, media))) yield;
}
