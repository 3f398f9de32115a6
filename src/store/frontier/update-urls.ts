import type { Outcome } from '../../core/record.ts';
import type { BulkStatement, Sql } from '../database.ts';
import { addPastOutcomes, type PastOutcome } from '../past-outcomes.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { CountChanges, type CountGroup } from './counts.ts';

/**
 * An update that changes a URL's cycle, outcome, reason or whether it has content must keep `counts` and
 * `past_outcomes` true, and so must know the row as it was. RETURNING cannot tell that, and a read beforehand can be
 * out of date. So the update itself copies the old values into `previous_state`, and returns them from there.
 */

export const HAS_CONTENT = 'CASE WHEN urls.content_hash IS NULL THEN 0 ELSE 1 END';

/** One item of a SET list. */
export const KEEP_STATE = `previous_state = CAST(urls.cycle AS TEXT) || ' ' || urls.outcome || ' ' ||
  CAST(urls.attempts AS TEXT) || ' ' || CAST(${HAS_CONTENT} AS TEXT) || coalesce(' ' || urls.reason, '')`;

/** What such an update returns. */
export const STATES = `urls.previous_state AS "previousState", urls.cycle, urls.outcome, urls.reason,
  ${HAS_CONTENT} AS "hasContent"`;

/** What one that may change the cycle returns too. It must leave these columns as they are. */
export const LAST_VISIT = `urls.host, urls.key, urls.status, urls.fetched_at AS "fetchedAt",
  urls.redirect_to AS "redirectTo", urls.version`;

export type UpdatedUrl = CountGroup & { previousState: string };
type MovedUrl = UpdatedUrl & UrlKey & Pick<PastOutcome, 'status' | 'fetchedAt' | 'redirectTo' | 'version'>;

/** Takes the rows that an update with `KEEP_STATE` and `STATES` has returned. */
export async function recordUpdates(tx: Sql, rows: readonly UpdatedUrl[]): Promise<void> {
  const counts = new CountChanges();
  const moved: (UrlKey & PastOutcome)[] = [];
  for (const row of rows) {
    const [cycle, outcome, attempts, hasContent, ...reason] = row.previousState.split(' ');
    const before = {
      cycle: Number(cycle),
      outcome: outcome as Outcome,
      reason: reason.join(' ') || null,
      hasContent: Number(hasContent),
    };
    const hasMoved = before.cycle !== row.cycle;
    counts.add(before, -1, Number(hasMoved));
    counts.add(row, 1);
    if (!hasMoved) continue;
    const version = before.hasContent ? (row as MovedUrl).version : null;
    moved.push({ ...(row as MovedUrl), ...before, attempts: Number(attempts), version });
  }
  await counts.write(tx);
  await addPastOutcomes(tx, moved);
}

interface UrlUpdate<Row> {
  /** Beside `host` and `key`. */
  columns?: BulkStatement<Row>['columns'];
  set: string;
  where?: string;
  returning?: string;
}

/** Gives the function that runs such an update on the URLs that its rows name. */
export function urlUpdate<Row extends UrlKey, Result = unknown>(
  update: UrlUpdate<Row>,
): (tx: Sql, rows: readonly Row[]) => Promise<Result[]> {
  const { columns, set, where = 'true', returning } = update;
  const statement = {
    columns: { host: 'text', key: 'text', ...columns },
    sql: `UPDATE urls SET ${KEEP_STATE}, ${set} FROM rows r WHERE urls.host = r.host AND urls.key = r.key AND (${where})
          RETURNING ${STATES}${returning ? `, ${returning}` : ''}`,
  } as BulkStatement<Row>;
  return async (tx, rows) => {
    const updated = await tx.bulk<Row, Result & UpdatedUrl>(statement, rows);
    await recordUpdates(tx, updated);
    return updated;
  };
}
