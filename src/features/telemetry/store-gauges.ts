import type { Meter } from '@opentelemetry/api';
import { within } from '../../core/clock.ts';
import { DEADLINE_PASSED } from '../../core/cycle.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Sql } from '../../store/database.ts';
import { IS_WORKING } from '../../store/frontier/workers.ts';
import { readCounts } from '../../store/read/counts.ts';

interface CycleRow {
  status: string;
  reason: string | null;
  startedAt: number | null;
  endedAt: number | null;
  deadlineAt: number | null;
}

/** Short cycles of revisits may come between two that have a deadline. */
const RECENT_CYCLES = 1000;
const STORE_TIMEOUT_MS = 2000;

const CORE_GAUGES = {
  paused: 'Whether the crawl is paused.',
  workers: 'Workers whose lease holds.',
  request_rate: 'Requests a second, over all workers.',
  queue_depth: 'URLs that are queued.',
  queue_age_seconds: 'How long the host that has been due the longest has waited for a worker.',
  cycle_age_seconds: 'How long the open cycle has run; 0 when none is open.',
  cycle_deadline_timestamp_seconds: 'The deadline of the open cycle; 0 when it has none.',
  cycle_deadline_missed: 'Whether the last cycle to reach its end or its deadline missed that deadline.',
  cycle_completed_timestamp_seconds: 'When a cycle last completed; 0 when none has.',
};

const secondsSince = (at: number | null | undefined, now: number): number => Math.max(0, now - (at ?? now)) / 1000;

async function cycleGauges(sql: Sql, now: number) {
  const cycles = await sql.all<CycleRow>(
    `SELECT status, reason, started_at AS "startedAt", ended_at AS "endedAt", deadline_at AS "deadlineAt"
     FROM cycles ORDER BY id DESC LIMIT ${RECENT_CYCLES}`,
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

/** They come from counters and the ends of indexes, whatever the number of URLs. */
async function readGauges(sql: Sql, features: CrawlContext['features']) {
  type Row = { now: number; paused: number; dueAt: number | null };
  const { now, paused, dueAt } = (await sql.get<Row>(
    'SELECT NOW_MS AS now, paused, (SELECT min(due_at) FROM hosts WHERE due_at IS NOT NULL) AS "dueAt" FROM crawl',
  )) as Row;
  const workers = await sql.all<{ rate: number }>(`SELECT rate FROM workers WHERE ${IS_WORKING}`);
  const { outcomes } = await readCounts(sql, null);
  const values: Record<string, number> = {
    paused,
    workers: workers.length,
    request_rate: workers.reduce((sum, { rate }) => sum + rate, 0),
    queue_depth: outcomes.queued,
    queue_age_seconds: secondsSince(dueAt, now),
    ...(await cycleGauges(sql, now)),
  } satisfies Record<keyof typeof CORE_GAUGES, number>;
  for (const { gauges } of features) Object.assign(values, await gauges?.read(sql, now));
  return { outcomes, values };
}

/** Reports what the store knows of the whole crawl, or only `store_up 0` while it gives no answer. */
export function observeStore(meter: Meter, context: CrawlContext): void {
  const gauge = (name: string, description: string) =>
    meter.createObservableGauge(`treadlight_${name}`, { description });
  const up = gauge('store_up', 'Whether the store answered.');
  const urls = gauge('urls', 'Known URLs, by their latest outcome.');
  const described = [CORE_GAUGES, ...context.features.map(({ gauges }) => gauges?.help ?? {})].flatMap(
    Object.entries<string>,
  );
  const gauges = new Map(described.map(([name, help]) => [name, gauge(name, help)]));
  // Collections share a read that is under way, so that none pile up on a store that hangs.
  let reading: ReturnType<typeof readGauges> | undefined;
  const read = async () => readGauges(await context.database(), context.features);
  meter.addBatchObservableCallback(
    async (result) => {
      reading ??= read().finally(() => {
        reading = undefined;
      });
      const figures = await within(context.clock, STORE_TIMEOUT_MS, reading);
      result.observe(up, figures ? 1 : 0);
      if (!figures) return;
      for (const [outcome, count] of Object.entries(figures.outcomes)) result.observe(urls, count, { outcome });
      for (const [name, each] of gauges) result.observe(each, figures.values[name] ?? 0);
    },
    [up, urls, ...gauges.values()],
  );
}
