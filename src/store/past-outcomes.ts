import type { Outcome } from '../core/record.ts';
import type { BulkStatement, Sql } from './database.ts';
import type { UrlKey } from './read/url-keys.ts';

/**
 * A revisit that finds no change should cost a few bytes, and a row with its index entry costs 170. So one row of
 * `past_outcomes` holds many cycles of a URL. Its `entries` are the members of a JSON object, without the braces:
 * `"c12":[fetchedAt,version,status,outcome,attempts,reason,redirectTo]` for cycle 12.
 */
export interface PastOutcome {
  cycle: number;
  fetchedAt: number | null;
  /** Null when it had no content. */
  version: number | null;
  status: number | null;
  outcome: Outcome;
  attempts: number;
  reason: string | null;
  redirectTo: string | null;
}

const FIELDS = ['fetchedAt', 'version', 'status', 'outcome', 'attempts', 'reason', 'redirectTo'] as const;

/** An entry leaves out the fields at its end that have these values. */
const USUAL: Partial<PastOutcome> = { outcome: 'unchanged', attempts: 1, reason: null, redirectTo: null };

/** A part is rewritten for each entry that it takes, so it stays well under what PostgreSQL stores out of line. */
const PART_LENGTH = 1000;

export function encodeEntry(past: PastOutcome): string {
  const length = 1 + FIELDS.findLastIndex((field) => past[field] !== USUAL[field]);
  return `"c${past.cycle}":${JSON.stringify(FIELDS.slice(0, length).map((field) => past[field]))}`;
}

export function decodeEntries(entries: string): PastOutcome[] {
  return Object.entries<unknown[]>(JSON.parse(`{${entries}}`)).map(([name, values]) => ({
    ...USUAL,
    ...Object.fromEntries(values.map((value, i) => [FIELDS[i], value])),
    cycle: Number(name.slice(1)),
  }));
}

/** SQL for whether the row `row` of `past_outcomes` has an entry for this cycle. */
export const hasCycleSql = (row: string, cycle: number): string => `${row}.entries LIKE '%"c${cycle}":%'`;

/** SQL for one field of that entry. */
export function pastFieldSql(row: string, cycle: number, field: (typeof FIELDS)[number]): string {
  const text = `json('{' || ${row}.entries || '}') -> 'c${cycle}' ->> ${FIELDS.indexOf(field)}`;
  if (field === 'outcome') return `coalesce(${text}, '${USUAL.outcome}')`;
  if (field === 'reason' || field === 'redirectTo') return text;
  return field === 'attempts' ? `coalesce(CAST(${text} AS BIGINT), ${USUAL.attempts})` : `CAST(${text} AS BIGINT)`;
}

type Part = UrlKey & { part: number; entries: string };

const LAST_PART: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: `SELECT last.* FROM rows r, LATERAL (
          SELECT p.key, p.part, length(p.entries) AS length FROM past_outcomes p
          WHERE p.host = r.host AND p.key = r.key ORDER BY p.part DESC LIMIT 1) last`,
};

const APPEND: BulkStatement<Part> = {
  columns: { host: 'text', key: 'text', part: 'bigint', entries: 'text' },
  sql: `INSERT INTO past_outcomes (host, key, part, entries) SELECT r.host, r.key, r.part, r.entries FROM rows r WHERE true
        ON CONFLICT (host, key, part) DO UPDATE SET entries = past_outcomes.entries || ',' || excluded.entries`,
};

/** Takes one outcome for each URL. The caller has locked their rows of `urls`. */
export async function addPastOutcomes(tx: Sql, outcomes: readonly (UrlKey & PastOutcome)[]): Promise<void> {
  const lasts = await tx.bulk<UrlKey, { key: string; part: number; length: number }>(LAST_PART, outcomes);
  const parts = new Map(lasts.map(({ key, part, length }) => [key, length < PART_LENGTH ? part : part + 1]));
  await tx.bulk(
    APPEND,
    outcomes.map((past) => ({
      host: past.host,
      key: past.key,
      part: parts.get(past.key) ?? 0,
      entries: encodeEntry(past),
    })),
  );
}
