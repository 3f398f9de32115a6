import { DEADLINE_PASSED } from '../../core/cycle.ts';
import { isoTime } from '../../core/time.ts';
import type { Sql } from '../database.ts';
import { type Counts, readCounts } from './counts.ts';

export interface CycleStatus extends Counts {
  label: string;
  status: 'queued' | 'running' | 'completed' | 'failed';
  /** Why it failed, was cut short or still waits. */
  reason: string | null;
  createdAt: string | null;
  startedAt: string | null;
  endedAt: string | null;
  deadlineAt: string | null;
}

type Times = 'createdAt' | 'startedAt' | 'endedAt' | 'deadlineAt';
type Row = Omit<CycleStatus, keyof Counts | Times> & Record<Times, number | null> & { id: number; overdue: number };

/** A deadline may pass while no worker runs. Reports write nothing, so they show what the next worker will record. */
const IS_OVERDUE = "status = 'running' AND deadline_at <= NOW_MS";

function asClosed(counts: Counts): Counts {
  const { outcomes, reasons } = counts;
  if (outcomes.queued === 0) return counts;
  const closed = (reasons.skipped?.['cycle-closed'] ?? 0) + outcomes.queued;
  return {
    ...counts,
    outcomes: { ...outcomes, queued: 0, skipped: outcomes.skipped + outcomes.queued },
    reasons: { ...reasons, skipped: { ...reasons.skipped, 'cycle-closed': closed } },
  };
}

/** Like `readCounts`, with the queue of a cycle whose deadline has passed counted as closed. */
export async function readCountsByDeadline(sql: Sql, cycle: number | null): Promise<Counts> {
  const counts = await readCounts(sql, cycle);
  const isOverdue = await sql.get(`SELECT 1 FROM cycles WHERE id = (SELECT cycle FROM crawl) AND ${IS_OVERDUE}`);
  return isOverdue ? asClosed(counts) : counts;
}

/** The newest `limit` cycles, or only the one with that id. */
export async function readCycles(sql: Sql, only: number | null, limit: number): Promise<CycleStatus[]> {
  const rows = await sql.all<Row>(
    `SELECT id, label, status, reason, created_at AS "createdAt", started_at AS "startedAt", ended_at AS "endedAt",
       deadline_at AS "deadlineAt", CASE WHEN ${IS_OVERDUE} THEN 1 ELSE 0 END AS overdue
     FROM cycles ${only === null ? '' : `WHERE id = ${only}`} ORDER BY id DESC LIMIT ?`,
    [limit],
  );
  const cycles: CycleStatus[] = [];
  for (const { id, overdue, ...row } of rows) {
    const counts = await readCounts(sql, id);
    cycles.push({
      ...row,
      ...(overdue === 1 && { status: row.reason ? 'failed' : 'completed', reason: row.reason ?? DEADLINE_PASSED }),
      createdAt: isoTime(row.createdAt),
      startedAt: isoTime(row.startedAt),
      endedAt: isoTime(overdue ? row.deadlineAt : row.endedAt),
      deadlineAt: isoTime(row.deadlineAt),
      ...(overdue ? asClosed(counts) : counts),
    });
  }
  return cycles;
}
