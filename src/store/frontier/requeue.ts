import type { AdmissionRules } from '../../policy/admission.ts';
import type { Candidate } from '../../policy/candidate.ts';
import { headStartMs, POSITIONS_PER_RANK, RANKS_PER_LEVEL } from '../../policy/priority.ts';
import { betweenCommits } from '../control/control.ts';
import type { Database, Sql, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { type Admitted, admit } from './admit.ts';
import { requestRefill, takeLinks } from './inbox.ts';
import { LAST_VISIT, urlUpdate } from './update-urls.ts';
import { wakeHosts } from './wake-hosts.ts';

/** Ways to put URLs in the queue from outside a worker's commit. A function that takes `tx` must run between commits. */

export const REQUEUE_BATCH = 2000;

export type { UrlKey };

export interface Requeued extends UrlKey {
  /** The priority of the seed that led to it. */
  weight?: number;
  /** How many cycles have closed before it was fetched. */
  missed?: number;
}

const moveToQueue = urlUpdate<UrlKey & { cycle: number; missed: number }>({
  columns: { cycle: 'bigint', missed: 'bigint' },
  set: `cycle = r.cycle, outcome = 'queued', reason = NULL, detail = NULL, attempts = 0, strikes = NULL, chain = NULL,
    place = GREATEST(1, rank - r.missed * ${RANKS_PER_LEVEL}) * ${POSITIONS_PER_RANK}`,
  returning: LAST_VISIT,
});

async function wakeOrRefill(
  tx: Transaction,
  cycle: number,
  priorities: Map<string, number>,
  seeded: boolean,
): Promise<void> {
  const hosts = Array.from(priorities, ([host, priority]) => ({
    host,
    headStartMs: Math.max(0, headStartMs(priority)),
    seeded,
  }));
  await requestRefill(tx, cycle, await wakeHosts(tx, hosts));
}

export async function admitAndWake(
  tx: Transaction,
  candidates: readonly Candidate[],
  rules: AdmissionRules,
  weightOf: (host: string) => number,
): Promise<Admitted> {
  const admitted = await admit(tx, candidates, rules);
  const priorities = new Map<string, number>();
  for (const { host, weight } of candidates) {
    if (admitted.hosts.has(host)) priorities.set(host, Math.max(priorities.get(host) ?? 0, weight * weightOf(host)));
  }
  await wakeOrRefill(tx, rules.cycle.id, priorities, candidates[0]?.seed === true);
  return admitted;
}

/** Queues known URLs in `cycle`, whatever their outcome. */
export async function requeue(
  tx: Transaction,
  cycle: number,
  urls: readonly Requeued[],
  weightOf: (host: string) => number = () => 1,
): Promise<void> {
  await moveToQueue(
    tx,
    urls.map(({ host, key, missed = 0 }) => ({ host, key, missed, cycle })),
  );
  const priorities = new Map<string, number>();
  for (const { host, weight = 1, missed = 0 } of urls) {
    priorities.set(host, Math.max(priorities.get(host) ?? 0, weight * weightOf(host) * 2 ** missed));
  }
  await wakeOrRefill(tx, cycle, priorities, false);
}

/** Gives one batch of the inbox's links their rows. False when there were none. */
export async function admitInboxLinks(tx: Transaction, rules: AdmissionRules): Promise<boolean> {
  const links = await takeLinks(tx, rules.cycle.id);
  if (links) await admitAndWake(tx, links, rules, () => 1);
  return links !== null;
}

/** Makes the latest cycle take work again, if it had ended. A deadline that has passed starts again. Resolves to its id. */
export async function reopenCycle(tx: Transaction): Promise<number | null> {
  const cycle = (await tx.get<{ cycle: number | null }>('SELECT cycle FROM crawl'))?.cycle ?? null;
  const reopened = await tx.run(
    `UPDATE cycles SET status = 'running', reason = NULL, ended_at = NULL,
       deadline_at = CASE WHEN deadline_at > NOW_MS THEN deadline_at ELSE NOW_MS + time_limit_ms END
     WHERE id = ? AND status IN ('completed', 'failed')`,
    [cycle],
  );
  if (reopened > 0) await tx.run('UPDATE crawl SET is_accepting = 1');
  return cycle;
}

export async function requeueDead(db: Database, only: Partial<UrlKey> = {}): Promise<number> {
  const filters = Object.entries({ host: only.host, key: only.key }).filter(([, value]) => value !== undefined);
  const conditions = filters.map(([column]) => ` AND ${column} = ?`).join('');
  let after: UrlKey = { host: '', key: '' };
  for (let total = 0; ; ) {
    const dead = await betweenCommits(db, async (tx) => {
      const rows = await tx.all<UrlKey>(
        `SELECT host, key FROM urls WHERE outcome = 'dead' AND (host, key) > (?, ?)${conditions}
         ORDER BY host, key LIMIT ${REQUEUE_BATCH}`,
        [after.host, after.key, ...filters.map(([, value]) => value as string)],
      );
      if (rows.length > 0) await requeue(tx, (await reopenCycle(tx)) as number, rows);
      return rows;
    });
    total += dead.length;
    db.wake();
    if (dead.length < REQUEUE_BATCH) return total;
    after = dead.at(-1) as UrlKey;
  }
}

/** A new run tries deferred hosts again, unless they asked for a pause longer than `maxWaitMs`. */
export async function retryDeferredHosts(sql: Sql, maxWaitMs: number): Promise<void> {
  await sql.run(
    `UPDATE hosts SET retry_at = NOW_MS, due_at = NOW_MS
     WHERE retry_at IS NOT NULL AND owner IS NULL AND not_before <= NOW_MS + ?`,
    [maxWaitMs],
  );
}
