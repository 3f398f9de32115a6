import type { Database, Sql } from '../database.ts';
import { announceRuleChange, betweenCommits, requestRefilter } from './control.ts';

/** What an operator tells a crawl. Workers read it with each heartbeat. */

export interface StoredBlock {
  pattern: string;
  reason: string | null;
  createdAt: number;
}

/** A heartbeat, and time to spare. */
export const RULES_REACH_WORKERS_MS = 1500;

const BLOCK_COLUMNS = 'pattern, reason, created_at AS "createdAt"';

/** Workers act on a refilter request when it is ten seconds old. This makes one due as soon as they have the new rules. */
const REFILTER_HEAD_START_MS = 8700;

const REQUEST_REFILTER_EARLY = {
  columns: { host: 'text' },
  sql: `INSERT INTO rejudge (host, asked_at) SELECT r.host, NOW_MS - ${REFILTER_HEAD_START_MS} FROM rows r WHERE true
        ON CONFLICT (host) DO NOTHING`,
} as const;

export function listBlocks(sql: Sql): Promise<StoredBlock[]> {
  return sql.all(`SELECT ${BLOCK_COLUMNS} FROM blocks ORDER BY created_at, pattern`);
}

/** A pattern that is blocked already keeps its date, and its reason unless a new one is given. */
export function addBlock(db: Database, pattern: string, reason: string | null): Promise<StoredBlock> {
  return db.transaction(async (tx) => {
    await announceRuleChange(tx);
    const [block] = await tx.all<StoredBlock>(
      `INSERT INTO blocks (pattern, reason, created_at) VALUES (?, ?, NOW_MS)
       ON CONFLICT (pattern) DO UPDATE SET reason = coalesce(excluded.reason, blocks.reason) RETURNING ${BLOCK_COLUMNS}`,
      [pattern, reason],
    );
    return block as StoredBlock;
  });
}

/** Skipped URLs of `firstHosts` are filtered again at once, and then all, which catches those skipped meanwhile. */
export function removeBlock(db: Database, pattern: string, firstHosts: string[]): Promise<StoredBlock | undefined> {
  return db.transaction(async (tx) => {
    const [block] = await tx.all<StoredBlock>(`DELETE FROM blocks WHERE pattern = ? RETURNING ${BLOCK_COLUMNS}`, [
      pattern,
    ]);
    if (!block) return undefined;
    await announceRuleChange(tx);
    await requestRefilter(tx, ['*']);
    await tx.bulk(
      REQUEST_REFILTER_EARLY,
      firstHosts.toSorted().map((host) => ({ host })),
    );
    return block;
  });
}

export async function setPaused(db: Database, paused: boolean): Promise<boolean> {
  const changed = await db.run('UPDATE crawl SET paused = ? WHERE paused <> ?', [Number(paused), Number(paused)]);
  db.wake();
  return changed > 0;
}

export function writeHostDelay(db: Database, host: string, delayMs: number | null): Promise<void> {
  return db.transaction(async (tx) => {
    await announceRuleChange(tx);
    await tx.run('DELETE FROM host_delays WHERE host = ?', [host]);
    if (delayMs !== null) await tx.run('INSERT INTO host_delays (host, delay_ms) VALUES (?, ?)', [host, delayMs]);
  });
}

/**
 * Lets a host that is not leased stop waiting out a delay longer than `delayMs`, unless the site asked for the wait.
 * `not_before - delay_ms` stays the end of its last request, from which its next lease owner counts.
 */
export async function shortenWait(db: Database, host: string, delayMs: number): Promise<void> {
  await betweenCommits(db, async (tx) => {
    const last = await tx.get<{ error: string | null }>(
      'SELECT error FROM attempts WHERE host = ? ORDER BY started_at / 60000 DESC, started_at DESC LIMIT 1',
      [host],
    );
    if (last?.error?.includes('Retry-After')) return;
    await tx.run(
      `UPDATE hosts SET not_before = not_before - delay_ms + ?, delay_ms = ?,
         due_at = CASE WHEN due_at > NOW_MS THEN NOW_MS ELSE due_at END
       WHERE host = ? AND owner IS NULL AND delay_ms > ?`,
      [delayMs, delayMs, host, delayMs],
    );
  });
  db.wake();
}

export async function hasLiveWorkers(sql: Sql): Promise<boolean> {
  return (await sql.get('SELECT 1 AS found FROM workers WHERE expires_at > NOW_MS LIMIT 1')) !== undefined;
}
