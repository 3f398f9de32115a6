// Listing and retrying choose their dead letters through the same two sources, so they cannot differ.
import type { CrawlRecord } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import { type CrawlContext, contributionOf } from '../../feature-support/context.ts';
import { readOperatorRules } from '../../store/control/control.ts';
import type { Sql } from '../../store/database.ts';
import { REQUEUE_BATCH, requeueDead, resumeHosts } from '../../store/frontier/requeue.ts';
import { hostFilterOf } from '../../store/read/host-filter.ts';
import { type Listing, listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { recordsOf, rowByUrl } from '../../store/read/records.ts';
import { locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { readUrlRows, type UrlRow } from '../../store/read/url-rows.ts';
import { Blocks, describeBlock } from '../../url/blocks.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { deferralOf, pauseOf, readHostRows } from './host-rows.ts';

export interface DeadLetter extends CrawlRecord {
  /** Only for media whose processing failed: what was wrong with the file. */
  detail?: string | null;
}

export interface DeadLetterQuery extends Paging {
  /** A name, `name:port` or a URL. With `politeBy: 'domain'`, a name without a port stands for its whole domain. */
  host?: string | undefined;
}

export interface RetryOptions {
  host?: string | undefined;
  url?: string | undefined;
  /** Give each a single try, and leave it dead if it is blocked or its site has asked for a long pause. */
  once?: boolean | undefined;
}

/** Dead letters that were not queued, and so stay dead. */
export interface RefusedRetry {
  host: string;
  urls: number;
  /** `retry-after`, `crawl-delay` or `blocked`. */
  reason: string;
  detail: string;
  /** When the site's pause ends. Null for a block. */
  until: string | null;
}

export interface RetryResult {
  queued: number;
  /** Present if some stay dead: one entry for each host and cause. */
  refused?: RefusedRetry[];
}

/** Where a letter of the processing queue stands in its order. */
export type FilePosition = [since: number, hash: string, url: string];

interface HostChoice {
  unit: string | undefined;
  matches(url: string): boolean;
}

const LIST = 'dead letters';
/** One call looks at no more letters than this, so a filter that few of them match cannot hold the store up. */
const MAX_EXAMINED = 2000;
/** In a cursor, this in place of a file's time says that the other two values are a URL's host and key. */
const AMONG_URLS = -1;

async function hostChoiceOf(sql: Sql, host: string | undefined): Promise<HostChoice> {
  const { unitOf } = await locatorOf(sql);
  const { hostnames, matches } = hostFilterOf(host === undefined ? [] : [host], unitOf);
  return { unit: hostnames.map(unitOf)[0], matches };
}

async function* deadUrls(sql: Sql, choice: HostChoice, start: UrlKey, batch: number): AsyncGenerator<UrlRow[]> {
  const range = choice.unit === undefined ? '(u.host, u.key) > (?, ?)' : 'u.host = ? AND u.key > ?';
  const query = `WHERE u.outcome = 'dead' AND ${range} ORDER BY u.host, u.key LIMIT ${batch}`;
  for (let after: UrlKey | undefined = start; after; ) {
    const rows: UrlRow[] = await readUrlRows(sql, null, query, [choice.unit ?? after.host, after.key]);
    yield rows.filter(({ url }) => choice.matches(url));
    after = rows[batch - 1];
  }
}

async function* lettersAfter(
  context: CrawlContext,
  choice: HostChoice,
  after: FilePosition,
  batch: number,
): AsyncGenerator<[DeadLetter, FilePosition]> {
  const sql = await context.database();
  const [since, host, key] = after;
  for await (const rows of since === AMONG_URLS ? deadUrls(sql, choice, { host, key }, batch) : []) {
    const records = await recordsOf(sql, rows);
    for (const [i, row] of rows.entries()) yield [records[i] as CrawlRecord, [AMONG_URLS, row.host, row.key]];
  }
  const queue = await contributionOf(context, 'processingQueue')?.();
  if (queue) yield* queue.deadLetters(sql, choice.matches, since === AMONG_URLS ? undefined : after);
}

export async function listDeadLetters(context: CrawlContext, query: DeadLetterQuery): Promise<Listing<DeadLetter>> {
  const limit = pageSize(query);
  const choice = await hostChoiceOf(await context.database(), query.host);
  const start =
    query.cursor === undefined ? [AMONG_URLS, '', ''] : positionIn(query.cursor, LIST, ['number', 'string', 'string']);
  const items: DeadLetter[] = [];
  let last: FilePosition | undefined;
  let examined = 0;
  const unfiltered = { ...choice, matches: () => true };
  for await (const [letter, position] of lettersAfter(context, unfiltered, start as FilePosition, limit + 1)) {
    const isWanted = choice.matches(letter.url);
    if (++examined > MAX_EXAMINED || (isWanted && items.length === limit)) return listingOf(items, LIST, last);
    if (isWanted) items.push(letter);
    last = position;
  }
  return listingOf(items, LIST, undefined);
}

async function retryUrls(
  context: CrawlContext,
  batches: AsyncIterable<UrlRow[]> | UrlRow[][],
  once: boolean,
): Promise<RetryResult> {
  const db = await context.database();
  const blocks = new Blocks((await readOperatorRules(db)).blocks);
  const refused = new Map<string, RefusedRetry>();
  function refuse(host: string, { reason, detail }: { reason: string; detail: string }, until: number | null): void {
    const entry = refused.get(`${host} ${detail}`) ?? { host, urls: 0, reason, detail, until: isoTime(until) };
    refused.set(`${host} ${detail}`, { ...entry, urls: entry.urls + 1 });
  }
  let queued = 0;
  for await (const rows of batches) {
    const hosts = await readHostRows(
      db,
      rows.map(({ host }) => host),
    );
    const accepted: UrlRow[] = [];
    const down = new Set<string>();
    for (const row of rows) {
      const [target, host] = [parseUrl(row.url) as ParsedUrl, hosts.get(row.host)];
      const [block, pause] = [blocks.match(target), host && pauseOf(host)];
      if (once && block) refuse(row.host, { reason: 'blocked', detail: describeBlock(block) }, null);
      else if (once && pause) refuse(row.host, pause, pause.until);
      else {
        accepted.push(row);
        if (host && !block && !pause && deferralOf(host, target.origin)) down.add(row.host);
      }
    }
    await resumeHosts(db, [...down]);
    queued += await requeueDead(db, accepted, once);
  }
  return { queued, ...(refused.size > 0 && { refused: [...refused.values()] }) };
}

export async function retryDeadLetters(
  context: CrawlContext,
  { host, url, once = false }: RetryOptions,
): Promise<RetryResult> {
  const db = await context.database();
  const choice = await hostChoiceOf(db, host);
  const row = url === undefined ? undefined : await rowByUrl(db, url);
  const queue =
    url === undefined || row?.kind === 'media' ? await contributionOf(context, 'processingQueue')?.() : null;
  const files = (await queue?.retry(db, row ? (each) => each === row.url : choice.matches)) ?? 0;
  const named = row?.outcome === 'dead' ? [[row]] : [];
  const all = deadUrls(db, choice, { host: '', key: '' }, REQUEUE_BATCH);
  const result = await retryUrls(context, url === undefined ? all : named, once);
  return { ...result, queued: result.queued + files };
}
