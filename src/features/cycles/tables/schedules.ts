import { invalidUsage } from '../../../core/errors.ts';
import type { Settings } from '../../../core/settings/settings.ts';
import type { CycleMode } from '../../../policy/admission.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import { deleteWaitingCycle } from '../../../store/cycles/scheduled-cycles.ts';
import type { Database, Sql } from '../../../store/database.ts';
import type { Timing } from '../cron.ts';

export interface CycleTask {
  mode: CycleMode;
  /** Seeds, and seed files. In both, `{date}` stands for the date of the run. */
  urls: string[];
  files: string[];
  /** How long a seed file that cannot be read is tried. */
  seedWaitMs: number;
}

export interface ArchiveTask {
  /** The options of archiving, as they were given. */
  archive: object;
}

export type ScheduledTask = CycleTask | ArchiveTask;

export interface StoredSchedule extends Timing {
  name: string;
  task: ScheduledTask;
  settings: Partial<Settings>;
  nextAt: number | null;
  firedAt: number | null;
  lastCycle: string | null;
  lastError: string | null;
}

type NewSchedule = Omit<StoredSchedule, 'firedAt' | 'lastCycle' | 'lastError'>;

export async function readSchedules(sql: Sql): Promise<StoredSchedule[]> {
  const rows = await sql.all<Omit<StoredSchedule, 'task' | 'settings'> & { task: string; settings: string }>(
    `SELECT name, cron, time_zone AS "timeZone", task, settings, next_at AS "nextAt", fired_at AS "firedAt",
       last_cycle AS "lastCycle", last_error AS "lastError" FROM schedules ORDER BY name`,
  );
  return rows.map((row) => ({ ...row, task: JSON.parse(row.task), settings: JSON.parse(row.settings) }));
}

const definitionOf = ({ name, cron, timeZone, task, settings }: NewSchedule): string[] => [
  name,
  cron,
  timeZone,
  JSON.stringify(task),
  JSON.stringify(settings),
];

/** The very same schedule is no conflict, so that a set-up script can be run twice. */
export async function refuseTakenName(sql: Sql, schedule: NewSchedule): Promise<void> {
  const differs = await sql.get(
    'SELECT 1 FROM schedules WHERE name = ? AND NOT (cron = ? AND time_zone = ? AND task = ? AND settings = ?)',
    definitionOf(schedule),
  );
  if (!differs) return;
  const message = `There is another schedule named ${schedule.name}. Remove it first, or choose a new name.`;
  throw invalidUsage(message);
}

export async function insertSchedule(db: Database, schedule: NewSchedule): Promise<void> {
  const added = await db.run(
    `INSERT INTO schedules (name, cron, time_zone, task, settings, next_at) VALUES (?, ?, ?, ?, ?, ?)
     ON CONFLICT DO NOTHING`,
    [...definitionOf(schedule), schedule.nextAt],
  );
  if (added === 0) await refuseTakenName(db, schedule);
  db.wake();
}

/** Its cycles that still wait go with it, and one that has begun goes on. False when there is no such schedule. */
export function deleteSchedule(db: Database, name: string): Promise<boolean> {
  return betweenCommits(db, async (tx) => {
    const notStarted =
      'FROM firings WHERE schedule = ? AND coalesce(cycle, -1) <> (SELECT coalesce(cycle, 0) FROM crawl)';
    const waiting = await tx.all<{ cycle: number }>(`SELECT cycle ${notStarted} AND cycle IS NOT NULL`, [name]);
    for (const { cycle } of waiting) await deleteWaitingCycle(tx, cycle);
    await tx.run(`DELETE ${notStarted}`, [name]);
    return (await tx.run('DELETE FROM schedules WHERE name = ?', [name])) > 0;
  });
}
