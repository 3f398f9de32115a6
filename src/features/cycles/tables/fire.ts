import { randomUUID } from 'node:crypto';
import { betweenCommits } from '../../../store/control/control.ts';
import { queueCycle } from '../../../store/cycles/open-cycle.ts';
import type { Database, Transaction } from '../../../store/database.ts';
import { latestTime, localTime, nextTime } from '../cron.ts';
import { readSchedules, type ScheduledTask, type StoredSchedule } from './schedules.ts';

export const withDate = (text: string, date: string): string => text.replaceAll('{date}', date);

function taskOn(date: string, task: ScheduledTask): ScheduledTask {
  if ('archive' in task) return task;
  const dated = (texts: string[]): string[] => texts.map((text) => withDate(text, date));
  return { ...task, urls: dated(task.urls), files: dated(task.files) };
}

/** NAME/DATE. A later run on that date adds its time, and in an hour that the clocks repeat, a number too. */
async function freeLabel(tx: Transaction, name: string, date: string, time: string): Promise<string> {
  for (let tries = 0; ; tries++) {
    const label = `${name}/${date}${tries > 0 ? `T${time}` : ''}${tries > 1 ? `-${tries}` : ''}`;
    if (!(await tx.get('SELECT 1 FROM cycles WHERE label = ?', [label]))) return label;
  }
}

async function fire(tx: Transaction, schedule: StoredSchedule, dueAt: number, now: number): Promise<void> {
  const { name, timeZone, settings } = schedule;
  await tx.run('UPDATE schedules SET next_at = ? WHERE name = ?', [nextTime(schedule, now), name]);
  const at = latestTime(schedule, dueAt, now);
  const { date, time } = localTime(timeZone, at);
  const task = taskOn(date, schedule.task);
  // Skip this run if an identical one is still waiting.
  const isWaiting = await tx.get(
    'SELECT 1 FROM firings WHERE schedule = ? AND task = ? AND coalesce(cycle, -1) <> (SELECT coalesce(cycle, 0) FROM crawl)',
    [name, JSON.stringify(task)],
  );
  if (isWaiting) return;
  const label = 'archive' in task ? null : await freeLabel(tx, name, date, time);
  const cycle =
    'archive' in task
      ? null
      : await queueCycle(tx, { label, mode: task.mode, takesSitemaps: task.mode === 'due', settings });
  await tx.run('INSERT INTO firings (id, schedule, cycle, task, fired_at) VALUES (?, ?, ?, ?, ?)', [
    randomUUID(),
    name,
    cycle,
    JSON.stringify(task),
    at,
  ]);
  await tx.run('UPDATE schedules SET fired_at = ?, last_cycle = ? WHERE name = ?', [at, label, name]);
}

/** Records a run for each schedule whose time has come. Its next time moves in the same transaction, so it fires once. */
export function fireDueSchedules(db: Database, now: number): Promise<void> {
  return betweenCommits(db, async (tx) => {
    for (const schedule of await readSchedules(tx)) {
      if (schedule.nextAt !== null && schedule.nextAt <= now) await fire(tx, schedule, schedule.nextAt, now);
    }
  });
}
