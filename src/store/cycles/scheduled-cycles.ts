// A schedule's cycle is queued when the schedule fires, and waits there until it becomes the latest.
import type { Sql } from '../database.ts';

const IS_WAITING = 'id <> (SELECT coalesce(cycle, 0) FROM crawl)';

export async function deleteWaitingCycle(sql: Sql, id: number): Promise<void> {
  await sql.run(`DELETE FROM cycles WHERE id = ? AND ${IS_WAITING}`, [id]);
}

export async function setWaitingReason(sql: Sql, id: number, reason: string): Promise<void> {
  await sql.run(`UPDATE cycles SET reason = ? WHERE id = ? AND ${IS_WAITING}`, [reason, id]);
}

/** A cycle that still waits fails now. The latest one fails once it has fetched the URLs that it has. */
export async function failCycle(sql: Sql, id: number, reason: string): Promise<void> {
  await sql.run('UPDATE cycles SET reason = ? WHERE id = ?', [reason, id]);
  await sql.run(`UPDATE cycles SET status = 'failed', ended_at = NOW_MS WHERE id = ? AND ${IS_WAITING}`, [id]);
}
