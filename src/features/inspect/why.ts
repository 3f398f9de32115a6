import { type Purpose, purposesIn } from '../../core/purposes.ts';
import type { CrawlRecord, LoadNote, Outcome } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { Sql } from '../../store/database.ts';
import { decodeLinks } from '../../store/frontier/inbox-links.ts';
import { readRobots } from '../../store/frontier/robots.ts';
import { withLabels } from '../../store/read/lookups.ts';
import { refusalsOfRow, signalsReader, siteSignalsFor } from '../../store/read/opt-outs.ts';
import { recordsOf, rowByUrl } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import { locatorOf, parseTypedUrl, type UrlKey } from '../../store/read/url-keys.ts';
import { lookUpAttemptUrlSql, urlSql } from '../../store/short-urls.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { type DelayCause, deferralOf, delayReader, readHostRow } from './host-rows.ts';
import { describeMissingRenderer } from './hosts.ts';
import { rejectionsOf } from './url-checks.ts';

export interface Attempt {
  url: string;
  cycle: string | null;
  worker: string;
  startedAt: string | null;
  durationMs: number;
  /** False when nothing reached the site. */
  sent: boolean;
  status: number | null;
  error: string | null;
  bytes: number;
}

export interface Explanation {
  url: string;
  /** Null for a URL that the store does not know. `reason` then names the rule that would reject it, if any. */
  outcome: Outcome | null;
  reason: string | null;
  /** The rule that decided, in words. */
  detail: string | null;
  depth: number | null;
  foundOn: string | null;
  /** The pages that led here, from the seed on: the nearest 50. */
  path: string[];
  /** Where it redirects, hop by hop. */
  redirects: string[];
  /** The latest 1,000, oldest first. */
  attempts: Attempt[];
  /** For a URL that is waiting, the latest requests for its robots.txt. */
  robotsAttempts: Attempt[];
  /** Present when its robots.txt was longer than the 512 KiB that count. */
  robotsTruncated?: true;
  /** Present when robots.txt refuses it: when the stored copy of that file was fetched. */
  robotsFetchedAt?: string;
  /** Present when its latest visit ran it in a browser: what it asked for, and what was refused. */
  loads?: LoadNote[];
  /** Present when its site refuses a use of it: each line that says so. */
  optOuts?: { purposes: Purpose[]; source: string }[];
  /** Present when its site's tdmrep.json could not be read at the latest try: why not. */
  tdmrepFailure?: string;
  /** Its host's state, if the host is known. Trouble with another of the host's origins is left out. */
  host: {
    name: string;
    /** The delay in force. */
    delayMs: number;
    delayCause: DelayCause;
    deferred: string | null;
    detail: string | null;
    retryAt: string | null;
  } | null;
  record: CrawlRecord | null;
}

type HostState = NonNullable<Explanation['host']>;

interface InboxLink {
  url: string;
  key: string;
  depth: number;
  foundOn: string | null;
}

const MAX_PATH = 50;
const MAX_ATTEMPTS = 1000;
const MAX_ROBOTS_ATTEMPTS = 5;

/** A link that was passed to its host's worker, and has no row yet. */
export async function findInInbox(sql: Sql, { host, key }: UrlKey): Promise<InboxLink | undefined> {
  const query = 'SELECT links FROM inbox WHERE host = ? AND links LIKE ? ORDER BY id LIMIT 10';
  const rows = await sql.all<{ links: string }>(query, [host, `%${key}%`]);
  return rows.flatMap(({ links }) => decodeLinks(host, links)).find((link) => link.key === key);
}

/** SQL for a request that has no row in `urls`. Its parameter is the URL. */
const WITHOUT_ROW = `a.key = '' AND ${urlSql('a')} = ?`;

async function readAttempts(sql: Sql, condition: string, parameters: string[], limit: number): Promise<Attempt[]> {
  type Row = Omit<Attempt, 'cycle' | 'startedAt' | 'sent'> & Record<'cycle' | 'startedAt' | 'sent', number>;
  const rows = await sql.all<Row>(
    `SELECT ${lookUpAttemptUrlSql('a')} AS url, a.cycle, a.worker, a.started_at AS "startedAt",
       a.duration_ms AS "durationMs", a.sent, NULLIF(a.status, 0) AS status, NULLIF(a.error, '') AS error, a.bytes
     FROM attempts a WHERE a.host = ? AND (${condition}) ORDER BY a.started_at / 60000 DESC, a.started_at DESC LIMIT ${limit}`,
    parameters,
  );
  return (await withLabels(sql, rows.reverse())).map(({ label, ...row }) => ({
    ...row,
    cycle: label,
    startedAt: isoTime(row.startedAt),
    sent: row.sent !== 0,
  }));
}

async function pathTo(sql: Sql, url: string, foundOn: string | null): Promise<string[]> {
  const path: string[] = [];
  for (let from = foundOn; from && from !== url && !path.includes(from) && path.length < MAX_PATH; ) {
    path.unshift(from);
    const row = parseUrl(from) && (await rowByUrl(sql, from));
    from = row && !row.seed ? row.found_on : null;
  }
  return path;
}

async function readHost(context: CrawlContext, name: string, origin: string): Promise<HostState | null> {
  const row = await readHostRow(await context.database(), name);
  if (!row) return null;
  const { delayMs, cause } = (await delayReader(context))(name, row);
  const deferral = row.deferredUrl === null ? undefined : deferralOf(row, origin);
  const retryAt = deferral ? isoTime(row.retryAt) : null;
  return {
    name,
    delayMs,
    delayCause: cause,
    deferred: deferral?.reason ?? null,
    detail: deferral?.detail ?? null,
    retryAt,
  };
}

async function readLoads(sql: Sql, { host, key }: UrlKey): Promise<Pick<Explanation, 'loads'>> {
  const row = await sql.get<{ loads: string | null }>('SELECT loads FROM urls WHERE host = ? AND key = ?', [host, key]);
  return row?.loads ? { loads: JSON.parse(row.loads) } : {};
}

export async function explain(context: CrawlContext, typed: string): Promise<Explanation> {
  const sql = await context.database();
  const row = await rowByUrl(sql, typed);
  const { keyOf } = await locatorOf(sql);
  let link: InboxLink | undefined;
  for (const each of row ? [] : parseTypedUrl(typed)) link ??= await findInInbox(sql, keyOf(each));
  const target: ParsedUrl = parseTypedUrl(row?.url ?? link?.url ?? typed)[0];
  const { host, key } = keyOf(target);
  const outcome = row?.outcome ?? (link ? 'queued' : null);
  const [decision] = outcome === null ? await rejectionsOf(context, [target]) : [row];
  const foundOn = row?.found_on ?? link?.foundOn ?? null;
  const rows = await signalsReader(await bodySourceOf(context))(row ? [row] : []);
  const robots = await readRobots(sql, target.origin);
  const subject = rows[0] ?? { url: target.url, signals: null };
  const refusals = refusalsOfRow(await siteSignalsFor(sql, [subject]), subject);
  const optOuts = refusals.map(({ refused, source }) => ({ purposes: purposesIn(refused), source }));
  const isWaiting = outcome === 'deferred' || outcome === 'queued';
  const robotsUrl = `${target.origin}/robots.txt`;
  return {
    url: target.url,
    outcome,
    reason: decision?.reason ?? null,
    detail: decision?.detail ?? (outcome === 'queued' ? await describeMissingRenderer(sql, host) : null),
    depth: row?.depth ?? link?.depth ?? null,
    foundOn,
    path: await pathTo(sql, target.url, foundOn),
    redirects: (await followRedirects(sql, rows))[0]?.hops ?? [],
    attempts: await readAttempts(sql, `a.key = ? OR (${WITHOUT_ROW})`, [host, key, target.url], MAX_ATTEMPTS),
    robotsAttempts: isWaiting ? await readAttempts(sql, WITHOUT_ROW, [host, robotsUrl], MAX_ROBOTS_ATTEMPTS) : [],
    ...(robots?.rules.truncated && { robotsTruncated: true }),
    ...(robots && decision?.reason === 'robots' && { robotsFetchedAt: isoTime(robots.fetchedAt) as string }),
    ...(optOuts.length > 0 && { optOuts }),
    ...(robots?.tdm?.failure !== undefined && { tdmrepFailure: robots.tdm.failure }),
    ...(await readLoads(sql, { host, key })),
    host: await readHost(context, host, target.origin),
    record: (await recordsOf(sql, rows))[0] ?? null,
  };
}
