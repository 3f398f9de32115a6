import { TreadlightError } from '../../core/errors.ts';
import { type CrawlRecord, OUTCOMES, type Outcome } from '../../core/record.ts';
import { readTime } from '../../core/time.ts';
import { URL_KINDS } from '../../core/url-kinds.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { UrlPatterns } from '../../url/patterns.ts';
import type { Sql } from '../database.ts';
import { cycleIdOf } from './counts.ts';
import { type HostFilter, hostFilterOf } from './host-filter.ts';
import type { PurposeFilter } from './purpose-filter.ts';
import { recordsOf } from './records.ts';
import { hostnameOf, locatorOf, type UrlKey } from './url-keys.ts';
import { readUrlRows, type UrlRow } from './url-rows.ts';

export interface RecordFilter {
  /** Every known URL. By default only pages that have content are given. */
  all?: boolean;
  /** Leave out duplicates and near-duplicates. */
  unique?: boolean;
  /** Host names, or `name:port`. Their subdomains are not included. */
  host?: string | readonly string[];
  /** Only URLs that match one of these patterns, which are written as for a crawl. */
  include?: string | readonly string[];
  /** No URL that matches one of these patterns. */
  exclude?: string | readonly string[];
  /** URLs with these outcomes, whether or not they have content. */
  outcome?: Outcome | readonly Outcome[];
  /** Bounds on `fetchedAt`, both included: a date, an ISO 8601 time, or an age such as `7d`. */
  since?: string | Date;
  until?: string | Date;
  /** Records as they stood in the cycle with this label. */
  cycle?: string;
}

/** Steps that need more than SQL, and are applied to each batch of rows. */
export interface RowSteps {
  byPurpose?: PurposeFilter | undefined;
  /** Without a purpose: completes the signals of pages that an earlier release stored. */
  readSignals?: ((rows: UrlRow[]) => Promise<UrlRow[]>) | undefined;
}

/** A filter that has been checked. */
export interface Selection extends RowSteps {
  unique: boolean;
  cycle: number | null;
  hostnames: string[];
  /** Whether the URL is on one of those hosts, and on its port if one was given. */
  isOnHost(url: string): boolean;
  /** Whether the patterns let the URL through. */
  allows(url: string): boolean;
  /** SQL over `u`. It holds only numbers and known words, so that partial indexes apply. */
  condition: string;
}

const PAGE_ROWS = 500;
const IS_ORIGINAL = "u.duplicate_of IS NULL AND u.outcome NOT IN ('duplicate', 'near-duplicate')";
const IS_NOT_FILE = Object.entries(URL_KINDS)
  .flatMap(([kind, { isFile }]) => (isFile ? `u.kind <> '${kind}'` : []))
  .join(' AND ');

/** The items of an option that takes one value, several, or a list with commas. */
export const itemsOf = (option: string | readonly string[] = []): string[] =>
  [option].flat().flatMap((item) =>
    String(item)
      .split(',')
      .map((each) => each.trim()),
  );

/** `name:port` selects that port. A whole URL stands for its host name, with every port. */
export const selectedHosts = (option: RecordFilter['host']): HostFilter =>
  hostFilterOf(itemsOf(option).map((item) => (item.includes('://') ? hostnameOf(item) : item)));

function outcomeNamed(name: string): Outcome {
  const outcome = OUTCOMES.find((each) => each === name.toLowerCase());
  if (outcome) return outcome;
  throw new TreadlightError('invalid-usage', `--outcome takes ${OUTCOMES.join(', ')}, not ${JSON.stringify(name)}.`);
}

/** Checks the patterns at once. They are not split at commas, which a pattern may hold. */
export function urlFilterOf({ include = [], exclude = [] }: RecordFilter): (url: string) => boolean {
  const [included, excluded] = [new UrlPatterns([include].flat()), new UrlPatterns([exclude].flat())];
  if (included.empty && excluded.empty) return () => true;
  return (url) => {
    const parsed = parseUrl(url);
    if (!parsed) return included.empty;
    return (included.empty || included.match(parsed) !== null) && excluded.match(parsed) === null;
  };
}

export async function selectionOf(sql: Sql, filter: RecordFilter & RowSteps, now: number): Promise<Selection> {
  const outcomes = itemsOf(filter.outcome).map((name) => `'${outcomeNamed(name)}'`);
  const since = filter.since === undefined ? null : readTime('--since', filter.since, now, 'start');
  const until = filter.until === undefined ? null : readTime('--until', filter.until, now, 'end');
  if (since !== null && until !== null && since > until) {
    throw new TreadlightError('invalid-usage', '--since is later than --until, so nothing can match. Swap them.');
  }
  const conditions = [
    !filter.all && IS_NOT_FILE,
    !filter.all && outcomes.length === 0 && 'u.content_hash IS NOT NULL',
    outcomes.length === 1 && `u.outcome = ${outcomes[0]}`,
    outcomes.length > 1 && `u.outcome IN (${outcomes.join(', ')})`,
    filter.unique && (filter.byPurpose ? `(${IS_ORIGINAL} OR u.content_hash IS NOT NULL)` : IS_ORIGINAL),
    since !== null && `u.fetched_at >= ${since}`,
    until !== null && `u.fetched_at <= ${until}`,
  ];
  const hosts = selectedHosts(filter.host);
  return {
    byPurpose: filter.byPurpose,
    readSignals: filter.readSignals,
    unique: Boolean(filter.unique),
    hostnames: hosts.hostnames,
    isOnHost: hosts.matches,
    allows: urlFilterOf(filter),
    condition: conditions.filter(Boolean).join(' AND ') || 'true',
    cycle: filter.cycle === undefined ? null : await cycleIdOf(sql, filter.cycle),
  };
}

export const withContent = (selection: Selection): Selection => ({
  ...selection,
  condition: `${selection.condition} AND u.content_hash IS NOT NULL`,
});

/** The part of a selection that its SQL does not test. */
export const hasSelectedUrl = ({ isOnHost, allows }: Selection, { url }: Pick<UrlRow, 'url'>): boolean =>
  isOnHost(url) && allows(url);

/** Pages of rows in key order, from after `start`. No read stays open between them. */
export async function* selectedRows(
  sql: Sql,
  selection: Selection,
  start: UrlKey = { host: '', key: '' },
): AsyncGenerator<UrlRow[]> {
  const units = [...new Set(selection.hostnames.map((await locatorOf(sql)).unitOf))].sort();
  const range = units.length > 0 ? 'u.host = ? AND u.key > ?' : '(u.host, u.key) > (?, ?)';
  const query = `WHERE ${range} AND ${selection.condition} ORDER BY u.host, u.key LIMIT ${PAGE_ROWS}`;
  for (const host of units.length > 0 ? units.filter((unit) => unit >= start.host) : [start.host]) {
    let after: UrlKey | undefined = host === start.host ? start : { host, key: '' };
    while (after) {
      const rows: UrlRow[] = await readUrlRows(sql, selection.cycle, query, [after.host, after.key]);
      const wanted = rows.filter((row) => hasSelectedUrl(selection, row));
      yield await (selection.byPurpose?.keep(wanted, selection.unique) ?? selection.readSignals?.(wanted) ?? wanted);
      after = rows[PAGE_ROWS - 1];
    }
  }
}

export async function* selectedRecords(sql: Sql, selection: Selection): AsyncGenerator<CrawlRecord> {
  for await (const rows of selectedRows(sql, selection)) yield* await recordsOf(sql, rows, selection.cycle);
}

/** The row with this key, if the selection holds it. */
export async function selectedRow(sql: Sql, selection: Selection, { host, key }: UrlKey): Promise<UrlRow | undefined> {
  const query = `WHERE u.host = ? AND u.key = ? AND ${selection.condition}`;
  const [row] = await readUrlRows(sql, selection.cycle, query, [host, key]);
  if (!row || !hasSelectedUrl(selection, row)) return undefined;
  return selection.byPurpose ? ((await selection.byPurpose.check([row]))[0] ?? undefined) : row;
}
