import { TreadlightError } from '../../core/errors.ts';
import { OUTCOMES, type Outcome } from '../../core/record.ts';
import { storableText } from '../../core/text.ts';
import type { Sql } from '../database.ts';

export interface Counts {
  known: number;
  withContent: number;
  outcomes: Record<Outcome, number>;
  /** For each outcome that has reasons, how many URLs have each. */
  reasons: Partial<Record<Outcome, Record<string, number>>>;
}

/** The latest cycle, over all workers. */
export interface Progress {
  cycle: string | null;
  /** URLs that were fetched to an end, errors included. */
  done: number;
  queued: number;
  deferred: number;
  skipped: number;
  /** Failed and dead URLs. */
  errors: number;
  paused: boolean;
}

export async function cycleIdOf(sql: Sql, label: string): Promise<number> {
  const cycle = await sql.get<{ id: number }>('SELECT id FROM cycles WHERE label = ?', [storableText(String(label))]);
  if (cycle) return cycle.id;
  throw new TreadlightError('not-found', `There is no cycle ${JSON.stringify(label)}. "status" lists the cycles.`);
}

/** Of every URL's latest outcome, or of the outcomes in one cycle. */
export async function readCounts(sql: Sql, cycle: number | null): Promise<Counts> {
  const rows = await sql.all<{ outcome: Outcome; reason: string; has_content: number; urls: number }>(
    `SELECT outcome, reason, has_content, CAST(sum(${cycle === null ? 'latest' : 'latest + past'}) AS BIGINT) AS urls
     FROM counts ${cycle === null ? '' : 'WHERE cycle = ?'} GROUP BY outcome, reason, has_content ORDER BY urls DESC, reason`,
    cycle === null ? [] : [cycle],
  );
  const outcomes = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0])) as Counts['outcomes'];
  const counts: Counts = { known: 0, withContent: 0, outcomes, reasons: {} };
  for (const { outcome, reason, has_content, urls } of rows) {
    counts.known += urls;
    counts.withContent += has_content ? urls : 0;
    outcomes[outcome] += urls;
    if (reason === '' || urls === 0) continue;
    const reasons = counts.reasons[outcome] ?? {};
    counts.reasons[outcome] = { ...reasons, [reason]: (reasons[reason] ?? 0) + urls };
  }
  return counts;
}

export async function readProgress(sql: Sql): Promise<Progress> {
  const crawl = await sql.get<{ cycle: number | null; label: string | null; paused: number }>(
    'SELECT crawl.cycle, label, paused FROM crawl LEFT JOIN cycles ON cycles.id = crawl.cycle',
  );
  const { known, outcomes } = await readCounts(sql, crawl?.cycle ?? null);
  const { queued, deferred, skipped, failed, dead } = outcomes;
  const done = known - queued - deferred - skipped;
  return {
    cycle: crawl?.label ?? null,
    done,
    queued,
    deferred,
    skipped,
    errors: failed + dead,
    paused: crawl?.paused === 1,
  };
}
