import { betweenCommits, readControl } from '../control/control.ts';
import type { Database, Sql } from '../database.ts';
import { isOpen, type LatestCycle, readLatestCycle } from './close-cycle.ts';
import { hasSitemaps, nextDueTime } from './known-urls.ts';
import { beginCycle } from './open-cycle.ts';

export type RecrawlStart = 'opened' | 'resumed' | 'nothing-due';

/** In a large crawl something is always due, so a chain lets revisits gather for this long, or for --min-revisit. */
const LONGEST_GATHERING_MS = 300_000;

const isRevisitDue = async (sql: Sql, now: number): Promise<boolean> =>
  ((await nextDueTime(sql)) ?? Number.POSITIVE_INFINITY) <= now;

async function hasDueWork(sql: Sql, latest: LatestCycle | undefined, now: number): Promise<boolean> {
  if (isOpen(latest) || (await isRevisitDue(sql, now)) || (await hasSitemaps(sql))) return true;
  return Boolean(await sql.get('SELECT 1 FROM hosts WHERE retry_at IS NOT NULL LIMIT 1'));
}

/** Without a label, an unfinished recrawl that covers what is asked for goes on, and no empty cycle is opened. */
export function beginRecrawl(db: Database, label: string | null, due: boolean, now: number): Promise<RecrawlStart> {
  return betweenCommits(db, async (tx) => {
    const latest = await readLatestCycle(tx);
    const mode = due ? 'due' : 'all';
    const covers = isOpen(latest) && (latest?.mode === 'all' || latest?.mode === mode);
    if (label === null ? covers : latest?.label === label) return 'resumed';
    if (label === null && due && !(await hasDueWork(tx, latest, now))) return 'nothing-due';
    await beginCycle(tx, { label, mode, takesSitemaps: due });
    return 'opened';
  });
}

/** Follows an ended cycle with one over what is due. Resolves to whether it did. */
export async function chainDueCycle(db: Database, minRevisitMs: number, now: number): Promise<boolean> {
  async function isTime(sql: Sql): Promise<boolean> {
    const latest = await readLatestCycle(sql);
    if (!latest || isOpen(latest) || latest.ageMs < Math.min(minRevisitMs, LONGEST_GATHERING_MS)) return false;
    if ((await readControl(sql)).paused) return false;
    const scheduledIsNext = await sql.get('SELECT 1 FROM firings WHERE cycle IS NOT NULL AND failing_since IS NULL');
    return !scheduledIsNext && isRevisitDue(sql, now);
  }
  if (!(await isTime(db))) return false;
  return betweenCommits(db, async (tx) => {
    if (!(await isTime(tx))) return false;
    await beginCycle(tx, { label: null, mode: 'due' });
    return true;
  });
}
