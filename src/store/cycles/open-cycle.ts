import type { Clock } from '../../core/clock.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { CycleMode } from '../../policy/admission.ts';
import { announceRuleChange, betweenCommits, readCycleSettings, readStoredSettings } from '../control/control.ts';
import type { Database, Sql, Transaction } from '../database.ts';
import { type Requeued, requeue } from '../frontier/requeue.ts';
import { closeLeftovers, readLatestCycle } from './close-cycle.ts';
import { type KnownUrl, knownUrlsOf, type UrlReader } from './known-urls.ts';

export interface CyclePlan {
  /** Null takes the next free number. */
  label: string | null;
  mode: CycleMode;
  /** Whether it starts from every known seed, and not only from those that are added to it. */
  takesSeeds?: boolean;
  /** Whether it reads every known sitemap, due or not. */
  takesSitemaps?: boolean;
  /** A schedule's settings, which hold for this cycle only. */
  settings?: Partial<Settings>;
}

export interface CycleDeps {
  db: Database;
  clock: Clock;
  weightOf(host: string): number;
  signal?: AbortSignal | undefined;
}

/** Past this, a URL is ahead of any priority already. */
const MOST_MISSED = 64;

async function freeNumber(tx: Transaction): Promise<string> {
  let number = ((await tx.get<{ id: number | null }>('SELECT max(id) AS id FROM cycles'))?.id ?? 0) + 1;
  while (await tx.get('SELECT 1 FROM cycles WHERE label = ?', [String(number)])) number++;
  return String(number);
}

/** Adds a cycle that waits to open, and resolves to its id. Its label must be free. */
export async function queueCycle(tx: Transaction, plan: CyclePlan): Promise<number> {
  const { mode, takesSeeds = false, takesSitemaps = false, settings } = plan;
  const label = plan.label ?? (await freeNumber(tx));
  const added = await tx.get<{ id: number }>(
    `INSERT INTO cycles (label, mode, takes_seeds, takes_sitemaps, settings, status, created_at)
     VALUES (?, ?, ?, ?, ?, 'queued', NOW_MS) RETURNING id`,
    [label, mode, Number(takesSeeds), Number(takesSitemaps), settings ? JSON.stringify(settings) : null],
  );
  return added?.id as number;
}

/** Ends the latest cycle, and makes the cycle `id` the latest, for `prepareCycle` to fill. */
export async function takeTurn(tx: Transaction, id: number): Promise<void> {
  await tx.run(
    `UPDATE cycles SET status = CASE WHEN reason IS NULL THEN 'completed' ELSE 'failed' END,
       reason = coalesce(reason, 'the next cycle opened'), ended_at = NOW_MS
     WHERE id = (SELECT cycle FROM crawl) AND status IN ('queued', 'running')`,
  );
  await tx.run('DELETE FROM firings WHERE cycle = (SELECT cycle FROM crawl)');
  await tx.run('UPDATE crawl SET is_accepting = 0, cycle = ?', [id]);
  const { deadline = null } = { ...(await readStoredSettings(tx)), ...(await readCycleSettings(tx)) };
  await tx.run(
    `UPDATE cycles SET status = 'queued', reason = NULL, ended_at = NULL, time_limit_ms = ?,
       deadline_at = NOW_MS + CAST(? AS BIGINT) WHERE id = ?`,
    [deadline, deadline, id],
  );
  await announceRuleChange(tx);
}

/**
 * Opens a cycle at once. A label whose cycle was opened before changes nothing.
 * A schedule's cycle that still waits, or that failed before it began, is taken over from the schedule.
 */
export async function beginCycle(tx: Transaction, plan: CyclePlan): Promise<void> {
  const named = await tx.get<{ id: number; unbegun: number }>(
    `SELECT id, CASE WHEN started_at IS NULL AND status <> 'completed' AND id <> (SELECT coalesce(cycle, 0) FROM crawl)
                THEN 1 ELSE 0 END AS unbegun FROM cycles WHERE label = ?`,
    [plan.label],
  );
  if (!named) return takeTurn(tx, await queueCycle(tx, plan));
  if (!named.unbegun) return;
  // Without seeds from this command, a cycle that still waits gets them from its schedule.
  if (!plan.takesSeeds) await tx.run('DELETE FROM firings WHERE cycle = ?', [named.id]);
  await takeTurn(tx, named.id);
}

/** Estimates how many cycles a URL has missed, from how long it has waited and how far apart the last two opened. */
async function missedCounter(sql: Sql, id: number, now: number): Promise<(url: KnownUrl) => Requeued> {
  const previous = await sql.get<{ agoMs: number }>(
    'SELECT NOW_MS - started_at AS "agoMs" FROM cycles WHERE id < ? AND started_at IS NOT NULL ORDER BY id DESC LIMIT 1',
    [id],
  );
  const spacingMs = Math.max(1, previous?.agoMs ?? 1);
  return ({ passedOverAt, ...url }) => {
    const missed = passedOverAt === null ? 0 : 1 + Math.floor(Math.max(0, now - passedOverAt) / spacingMs);
    return { ...url, missed: Math.min(MOST_MISSED, missed) };
  };
}

/**
 * Closes what earlier cycles left, fills the latest cycle's queue, and opens it to workers.
 * Any process may do this, at the same time or after a crash. False when there was nothing to prepare.
 */
export async function prepareCycle({ db, clock, weightOf, signal }: CycleDeps): Promise<boolean> {
  const cycle = await readLatestCycle(db);
  if (cycle?.status !== 'queued') return false;
  const { id } = cycle;
  const withMissed = await missedCounter(db, id, clock.now());
  const isPreparing = async (tx: Transaction): Promise<boolean> => {
    const latest = await readLatestCycle(tx);
    return latest?.id === id && latest.status === 'queued';
  };
  async function closeSome(tx: Transaction): Promise<boolean> {
    if (!(await isPreparing(tx))) return false;
    if (await tx.get('SELECT 1 FROM cycles WHERE id = ? AND started_at IS NOT NULL', [id])) return false;
    if (await closeLeftovers(tx, clock.now())) return true;
    await tx.run('UPDATE cycles SET started_at = NOW_MS WHERE id = ?', [id]);
    return false;
  }
  async function queueSome(tx: Transaction, read: UrlReader | null): Promise<UrlReader | null> {
    if (!(await isPreparing(tx))) return null;
    const { urls = [], next = null } = (await read?.(tx)) ?? {};
    await requeue(tx, id, urls.map(withMissed), weightOf);
    if (next) return next;
    await tx.run("UPDATE cycles SET status = 'running' WHERE id = ?", [id]);
    await tx.run('UPDATE crawl SET is_accepting = 1');
    return null;
  }
  while (!signal?.aborted && (await betweenCommits(db, closeSome))) await new Promise(setImmediate);
  // The time is read only now, because closing has made the leftovers due.
  for (let read = knownUrlsOf(cycle, clock.now()); !signal?.aborted; await new Promise(setImmediate)) {
    read = await betweenCommits(db, (tx) => queueSome(tx, read));
    if (!read) break;
  }
  db.wake();
  return true;
}
