import type { AdmissionRules } from '../../policy/admission.ts';
import { type Candidate, FLAG } from '../../policy/candidate.ts';
import { headStartMs, POSITIONS_PER_RANK, RANKS_PER_LEVEL } from '../../policy/priority.ts';
import { betweenCommits } from '../control/control.ts';
import type { BulkStatement, Database, Sql, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { type Admitted, admit } from './admit.ts';
import { requestRefill, sendToInbox, takeLinks } from './inbox.ts';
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

/** Well below what a SMALLINT holds. */
const MOST_ATTEMPTS_KEPT = 30_000;

const moveDeadToFront = urlUpdate<UrlKey & { cycle: number; attemptsKept: number }, UrlKey>({
  columns: { cycle: 'bigint', attemptsKept: 'bigint' },
  set: `cycle = r.cycle, outcome = 'queued', reason = NULL, detail = NULL, strikes = NULL, chain = NULL, place = 0,
    attempts = LEAST(urls.attempts, r.attemptsKept), flags = urls.flags | ${FLAG.demanded}`,
  where: "urls.outcome = 'dead'",
  returning: LAST_VISIT,
});

/**
 * Takes at most `REQUEUE_BATCH` URLs, and resolves to how many of them were still dead. With `once` their attempts stay
 * counted. So each gets one more, and failing again is not taken for an outage of its host.
 */
export async function requeueDead(db: Database, urls: readonly UrlKey[], once: boolean): Promise<number> {
  if (urls.length === 0) return 0;
  const count = await betweenCommits(db, async (tx) => {
    const cycle = (await reopenCycle(tx)) as number;
    const moved = await moveDeadToFront(
      tx,
      urls.map(({ host, key }) => ({ host, key, cycle, attemptsKept: once ? MOST_ATTEMPTS_KEPT : 0 })),
    );
    await wakeOrRefill(tx, cycle, new Map(moved.map(({ host }) => [host, 1])), false);
    return moved.length;
  });
  db.wake();
  return count;
}

const END_DEFERRAL: BulkStatement<{ host: string }> = {
  columns: { host: 'text' },
  sql: `UPDATE hosts SET retry_at = NOW_MS FROM rows r
        WHERE hosts.host = r.host AND owner IS NULL AND retry_at IS NOT NULL RETURNING hosts.host`,
};

/** Has these deferred hosts tried again now. Call it before queueing their URLs, which would be deferred at once. */
export async function resumeHosts(db: Database, hosts: readonly string[]): Promise<void> {
  if (hosts.length === 0) return;
  await betweenCommits(db, async (tx) => {
    const cycle = (await reopenCycle(tx)) as number;
    const rows = hosts.toSorted().map((host) => ({ host }));
    const ended = new Set(
      (await tx.bulk<{ host: string }, { host: string }>(END_DEFERRAL, rows)).map(({ host }) => host),
    );
    const messages = hosts.flatMap((host) => (ended.has(host) ? [] : { host, message: { resume: true } as const }));
    await sendToInbox(tx, cycle, [], messages);
  });
}

/** A new run tries deferred hosts again, unless they asked for a pause longer than `maxWaitMs`. */
export async function retryDeferredHosts(sql: Sql, maxWaitMs: number): Promise<void> {
  await sql.run(
    `UPDATE hosts SET retry_at = NOW_MS, due_at = NOW_MS
     WHERE retry_at IS NOT NULL AND owner IS NULL AND not_before <= NOW_MS + ?`,
    [maxWaitMs],
  );
}
