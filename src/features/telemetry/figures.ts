import { DEADLINE_PASSED } from '../../core/cycle.ts';
import type { Database, Sql } from '../../store/database.ts';
import { readCounts } from '../../store/read/counts.ts';
import { readMediaQueue } from '../media/tables/queue-state.ts';
import { indexLag } from '../search/tables/lag.ts';
import type { StoreFigures } from './store-gauges.ts';

interface CycleRow {
  status: string;
  reason: string | null;
  startedAt: number | null;
  endedAt: number | null;
  deadlineAt: number | null;
}

/** Short cycles of revisits may come between two that have a deadline. */
const CYCLES_LOOKED_AT = 1000;

const secondsSince = (at: number | null | undefined, now: number): number => Math.max(0, now - (at ?? now)) / 1000;

async function cycleGauges(sql: Sql, now: number) {
  const cycles = await sql.all<CycleRow>(
    `SELECT status, reason, started_at AS "startedAt", ended_at AS "endedAt", deadline_at AS "deadlineAt"
     FROM cycles ORDER BY id DESC LIMIT ${CYCLES_LOOKED_AT}`,
  );
  const open = cycles.find(({ status }) => status === 'running');
  const decided = cycles.find(
    ({ deadlineAt, endedAt }) => deadlineAt !== null && (endedAt !== null || deadlineAt <= now),
  );
  // With no worker running, nobody closes a cycle at its deadline.
  const missed = decided !== undefined && (decided.endedAt ?? now) >= (decided.deadlineAt as number);
  const completed = cycles.find(({ status, reason }) => status === 'completed' && reason !== DEADLINE_PASSED);
  return {
    cycle_age_seconds: secondsSince(open?.startedAt, now),
    cycle_deadline_timestamp_seconds: (open?.deadlineAt ?? 0) / 1000,
    cycle_deadline_missed: Number(missed),
    cycle_completed_timestamp_seconds: (completed?.endedAt ?? 0) / 1000,
  };
}

/** What metrics say of the whole crawl. It comes from counters and the ends of indexes, whatever the number of URLs. */
export async function readFigures(db: Database): Promise<StoreFigures> {
  type Row = { now: number; paused: number; dueAt: number | null };
  const { now, paused, dueAt } = (await db.get<Row>(
    'SELECT NOW_MS AS now, paused, (SELECT min(due_at) FROM hosts WHERE due_at IS NOT NULL) AS "dueAt" FROM crawl',
  )) as Row;
  const workers = await db.all<{ rate: number }>('SELECT rate FROM workers WHERE expires_at > NOW_MS');
  const { outcomes } = await readCounts(db, null);
  const media = await readMediaQueue(db);
  const index = await indexLag(db);
  return {
    urls: outcomes,
    gauges: {
      paused,
      workers: workers.length,
      request_rate: workers.reduce((sum, { rate }) => sum + rate, 0),
      queue_depth: outcomes.queued,
      queue_age_seconds: secondsSince(dueAt, now),
      media_backlog: media.queued + media.processing + media.waiting,
      media_lag_seconds: media.lagSeconds,
      index_backlog: index?.changes ?? 0,
      index_lag_seconds: secondsSince(index?.oldestAt, now),
      ...(await cycleGauges(db, now)),
    },
  };
}
