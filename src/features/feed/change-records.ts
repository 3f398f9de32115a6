import { hasPurpose } from '../../core/purposes.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import type { BulkStatement, Sql } from '../../store/database.ts';
import type { ChangeKind } from '../../store/feed/announce.ts';
import type { ChangeRow } from '../../store/feed/changes.ts';
import type { PurposeFilter } from '../../store/read/purpose-filter.ts';
import { recordsOf } from '../../store/read/records.ts';
import { idOf } from '../../store/read/url-keys.ts';
import { type UrlRow, urlRowsByKey } from '../../store/read/url-rows.ts';
import { NO_VERSION, type VersionFields, versionsByNumber } from '../../store/read/versions.ts';

/** A record as it was when it changed. A removed page has no content. */
export interface ChangeRecord extends CrawlRecord {
  change: ChangeKind;
  /** Its position in the feed. Cursors go up, and may have gaps. */
  cursor: number;
  /** The version that the page then had, or the one that was removed. */
  version: number;
  /** When the change happened. */
  at: string;
}

const LABELS: BulkStatement<{ id: number }> = {
  columns: { id: 'bigint' },
  sql: 'SELECT c.id, c.label FROM rows r, cycles c WHERE c.id = r.id',
};

/** A URL that archiving deleted has no row. Its removal holds the URL instead, so that consumers still learn of it. */
function forgottenRow({ host, key, change, duplicateOf: url }: ChangeRow): UrlRow | undefined {
  if (change !== 'removed' || url === null) return undefined;
  return { host, key, url, kind: 'page', depth: 0, found_on: null, seed: 0, signals: null } as UrlRow;
}

function rowAtChange(now: UrlRow, change: ChangeRow, version: VersionFields, label: string | null): UrlRow {
  const { outcome, reason, status, attempts, fetchedAt, redirectTo, duplicateOf } = change;
  const visit = outcome && {
    outcome,
    reason,
    status,
    attempts: attempts ?? 0,
    fetched_at: fetchedAt,
    redirect_to: redirectTo,
  };
  return {
    ...now,
    ...version,
    ...visit,
    host: now.host,
    key: now.key,
    label,
    duplicate_of: change.change === 'removed' ? null : duplicateOf,
  };
}

interface KnownChange {
  change: ChangeRow;
  row: UrlRow;
}

/** A consumer may hold a page from before its site opted out, so to that consumer the opt-out is a removal. */
async function forPurpose(changes: readonly KnownChange[], filter: PurposeFilter): Promise<KnownChange[]> {
  const checked = await filter.check(changes.map(({ row }) => row));
  filter.warn();
  return changes.flatMap(({ change, row }, i): KnownChange[] => {
    const allowed = checked[i];
    const { refusedBefore = null } = change;
    const wasRefused = refusedBefore === null ? null : hasPurpose(refusedBefore, filter.purpose);
    if (change.change === 'removed') return [{ change, row }];
    if (allowed) return [{ change: wasRefused ? { ...change, change: 'added' } : change, row: allowed }];
    const removed = { ...row, ...NO_VERSION, outcome: 'skipped', reason: 'opt-out', duplicate_of: null } as const;
    return wasRefused === false ? [{ change: { ...change, change: 'removed' }, row: removed }] : [];
  });
}

/** A change whose version has been deleted from the history is left out. A later one always supersedes it. */
export async function changeRecords(
  sql: Sql,
  changes: readonly ChangeRow[],
  byPurpose?: PurposeFilter,
): Promise<ChangeRecord[]> {
  const urls = await urlRowsByKey(sql, changes);
  const versionOf = await versionsByNumber(
    sql,
    changes.filter(({ change }) => change !== 'removed'),
  );
  const cycles = [...new Set(changes.map(({ cycle }) => cycle))].map((id) => ({ id }));
  const labelled = await sql.bulk<{ id: number }, { id: number; label: string }>(LABELS, cycles);
  const labels = new Map(labelled.map(({ id, label }) => [id, label]));
  const all = changes.flatMap((change) => {
    const now = urls.get(idOf(change)) ?? forgottenRow(change);
    const version = change.change === 'removed' ? NO_VERSION : versionOf(change);
    const label = labels.get(change.cycle) ?? null;
    return now && version ? [{ change, row: rowAtChange(now, change, version, label) }] : [];
  });
  const known = byPurpose ? await forPurpose(all, byPurpose) : all;
  const records = await recordsOf(
    sql,
    known.map(({ row }) => row),
  );
  return known.map(({ change: { change, cursor, version, at } }, i) => ({
    change,
    cursor,
    version,
    at: isoTime(at) as string,
    ...(records[i] as CrawlRecord),
  }));
}
