import { TreadlightError } from '../../core/errors.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';
import { isoTime, readTime } from '../../core/time.ts';
import type { Sql } from '../../store/database.ts';
import { recordsOf, rowByUrl } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { type VersionRow, versionsOf } from '../../store/read/versions.ts';

// biome-ignore format: a list
type Described = 'url' | 'contentType' | 'charset' | 'size' | 'title' | 'description' | 'language' | 'canonical' | 'data';

/** What a page was from `changedAt` until `endedAt`. */
export interface PageVersion extends Pick<CrawlRecord, Described> {
  /** Counts from 1, and is never used again. */
  version: number;
  current: boolean;
  changedAt: string;
  endedAt: string | null;
  endedBy: 'changed' | 'removed' | null;
  contentHash: string;
  /** The folder or `s3://` URL that `archive` moved its body to. */
  archivedIn: string | null;
}

/** A version's number, or a time at which it was current: a date (its end, in UTC), an ISO 8601 time, or an age. */
export type VersionChoice = number | string | Date;

export interface History {
  row: UrlRow;
  /** Oldest first. */
  versions: VersionRow[];
}

/** A URL that only ever redirected stands for the page where its redirects end. */
export async function historyOf(sql: Sql, url: string): Promise<History> {
  const row = await rowByUrl(sql, url);
  if (!row) {
    throw new TreadlightError('not-found', `${maskPasswords(url)} is not in the store. "why URL" gives the reason.`);
  }
  const versions = await versionsOf(sql, row);
  const end = versions.length === 0 && row.redirect_to ? (await followRedirects(sql, [row]))[0]?.end : undefined;
  return end ? { row: end, versions: await versionsOf(sql, end) } : { row, versions };
}

export function pageVersionOf({ url }: UrlRow, row: VersionRow): PageVersion {
  return {
    url,
    version: row.version,
    current: row.ended_at === null,
    changedAt: isoTime(row.changed_at) as string,
    endedAt: isoTime(row.ended_at),
    endedBy: row.ended_by,
    contentHash: row.content_hash,
    contentType: row.content_type,
    charset: row.charset,
    size: row.size,
    title: row.title,
    description: row.description,
    language: row.language,
    canonical: row.canonical,
    data: row.data === null ? null : JSON.parse(row.data),
    archivedIn: row.tier,
  };
}

const missing = ({ row }: History, cause: string): TreadlightError =>
  new TreadlightError('not-found', `${row.url} ${cause}. "history URL" lists its versions.`);

export function newestVersion({ row, versions }: History): VersionRow {
  const newest = versions.at(-1);
  if (newest) return newest;
  throw new TreadlightError('not-found', `${row.url} has no stored version. "why URL" gives the reason.`);
}

function versionAt(history: History, time: number): VersionRow {
  const found = history.versions.findLast((each) => each.changed_at <= time);
  if (found && (found.ended_at === null || time < found.ended_at)) return found;
  const first = history.versions[0] ?? newestVersion(history);
  const cause = found
    ? `it was removed at ${isoTime(found.ended_at)}`
    : `the oldest that is kept is from ${isoTime(first.changed_at)}`;
  throw missing(history, `has no version at ${isoTime(time)}: ${cause}`);
}

/** `flag` names the choice in errors. */
export function chooseVersion(history: History, flag: string, choice: VersionChoice, now: number): VersionRow {
  // 0 is no version, but the age of this moment.
  if (typeof choice !== 'number' && !/^[1-9]\d*$/.test(String(choice))) {
    return versionAt(history, readTime(flag, choice, now, 'end'));
  }
  const found = history.versions.find(({ version }) => version === Number(choice));
  if (found) return found;
  throw missing(history, `has no version ${choice}`);
}

/** The URL's record with one of its versions. A past one comes with the visit that stored it. */
export async function recordWith(sql: Sql, { row }: History, version: VersionRow): Promise<CrawlRecord> {
  const stored = { outcome: 'stored', reason: null, status: null, label: null, redirect_to: null } as const;
  const then = version.ended_at === null ? {} : { ...stored, fetched_at: version.changed_at, duplicate_of: null };
  return (await recordsOf(sql, [{ ...row, ...version, ...then }]))[0] as CrawlRecord;
}
