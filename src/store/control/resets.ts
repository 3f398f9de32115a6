import type { Sql } from '../database.ts';

/** A trap that still applies is recorded again when it next rejects a URL. */
export const clearTraps = (sql: Sql): Promise<number> => sql.run('DELETE FROM traps');

/** Drops the --max-pages counter of a run that has ended. */
export const deleteRunBudget = (sql: Sql, runId: string): Promise<number> =>
  sql.run('DELETE FROM budgets WHERE name = ?', [`run:${runId}`]);
