import { isDeepStrictEqual } from 'node:util';
import { TreadlightError } from '../../core/errors.ts';
import type { CrawlRecord, Page } from '../../core/record.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';
import { isoTime, readTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { pageOf } from '../../feature-support/pages.ts';
import type { Sql } from '../../store/database.ts';
import { recordsOf, rowByUrl } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { type VersionRow, versionsOf } from '../../store/read/versions.ts';
import type { PageBody, run } from './diff-task.ts';
import type { PageDiff, PageVersion, VersionChoice } from './types.ts';

interface History {
  row: UrlRow;
  /** Oldest first. */
  versions: VersionRow[];
}

/** A URL that only ever redirected stands for the page where its redirects end. */
async function historyOf(sql: Sql, url: string): Promise<History> {
  const row = await rowByUrl(sql, url);
  if (!row) {
    throw new TreadlightError('not-found', `${maskPasswords(url)} is not in the store. "why URL" gives the reason.`);
  }
  const versions = await versionsOf(sql, row);
  const end = versions.length === 0 && row.redirect_to ? (await followRedirects(sql, [row]))[0]?.end : undefined;
  return end ? { row: end, versions: await versionsOf(sql, end) } : { row, versions };
}

function pageVersionOf({ url }: UrlRow, row: VersionRow): PageVersion {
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

function newestVersion({ row, versions }: History): VersionRow {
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
function chooseVersion(history: History, flag: string, choice: VersionChoice, now: number): VersionRow {
  // Versions count from 1, so the text "0" is an age: now.
  if (typeof choice !== 'number' && !/^[1-9]\d*$/.test(String(choice))) {
    return versionAt(history, readTime(flag, choice, now, 'end'));
  }
  const found = history.versions.find(({ version }) => version === Number(choice));
  if (found) return found;
  throw missing(history, `has no version ${choice}`);
}

/** The URL's record with one of its versions. A past one comes with the visit that stored it. */
async function recordWith(sql: Sql, { row }: History, version: VersionRow): Promise<CrawlRecord> {
  const stored = { outcome: 'stored', reason: null, status: null, label: null, redirect_to: null } as const;
  const then = version.ended_at === null ? {} : { ...stored, fetched_at: version.changed_at, duplicate_of: null };
  return (await recordsOf(sql, [{ ...row, ...version, ...then }]))[0] as CrawlRecord;
}

const FIELD_NAMES = {
  title: 'title',
  description: 'description',
  language: 'language',
  canonical: 'canonical link',
  data: 'extracted data',
} as const;

function otherChangesOf(from: PageVersion, to: PageVersion, parts: string[]): string[] {
  const fields = (Object.keys(FIELD_NAMES) as (keyof typeof FIELD_NAMES)[]).filter(
    (field) => !isDeepStrictEqual(from[field], to[field]),
  );
  const changes = [...fields.map((field) => FIELD_NAMES[field]), ...parts];
  return changes.length === 0 && from.contentHash !== to.contentHash ? ['other parts of the source'] : changes;
}

export async function history(context: CrawlContext, url: string): Promise<PageVersion[]> {
  const { row, versions } = await historyOf(await context.database(), url);
  return versions.map((version) => pageVersionOf(row, version));
}

export async function pageAt(
  context: CrawlContext,
  url: string,
  at: VersionChoice,
): Promise<Page & { version: number }> {
  const db = await context.database();
  const past = await historyOf(db, url);
  const chosen = chooseVersion(past, '--at', at, context.clock.now());
  return Object.assign(pageOf(context, await recordWith(db, past, chosen)), { version: chosen.version });
}

export async function diff(
  context: CrawlContext,
  url: string,
  choices: { from?: VersionChoice; to?: VersionChoice; marks?: boolean },
): Promise<PageDiff> {
  const db = await context.database();
  const past = await historyOf(db, url);
  const now = context.clock.now();
  const to = choices.to === undefined ? newestVersion(past) : chooseVersion(past, '--to', choices.to, now);
  const from =
    choices.from === undefined
      ? past.versions.findLast(({ version }) => version < to.version)
      : chooseVersion(past, '--from', choices.from, now);
  const marks = choices.marks === true;
  const result = {
    url: past.row.url,
    from: from ? pageVersionOf(past.row, from) : null,
    to: pageVersionOf(past.row, to),
  };
  if (!from || !result.from) return { ...result, diff: '', otherChanges: [], ...(marks && { marks: [] }) };

  const { inPageProcess } = await import('../../feature-support/page-process.ts');
  const bodyOf = async (version: VersionRow): Promise<PageBody> => {
    const page = pageOf(context, await recordWith(db, past, version));
    return { bytes: await page.body(), contentType: page.contentType, charset: page.charset ?? 'utf-8' };
  };
  const labelOf = ({ version, changed_at }: VersionRow): string =>
    `${result.url} (version ${version}, ${isoTime(changed_at)})`;
  const input = {
    before: await bodyOf(from),
    after: await bodyOf(to),
    labels: { before: labelOf(from), after: labelOf(to) },
    marks,
  };
  const { diff, parts, words } = await inPageProcess<typeof run>('history/diff-task', input, context.closing);
  const otherChanges = diff === '' ? otherChangesOf(result.from, result.to, parts) : [];
  return { ...result, diff, otherChanges, ...(marks && { marks: words }) };
}
