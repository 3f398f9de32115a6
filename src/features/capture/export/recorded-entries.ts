// The records of a WARC export, for a store that has exchanges. These are sorted by their bodies on disk, so that each body
// is read once, and is written in full before the revisit records that refer to it.
import { readAhead } from '../../../core/read-ahead.ts';
import { URL_KINDS } from '../../../core/url-kinds.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { bodySourceOf } from '../../../feature-support/pages.ts';
import type { BodySource } from '../../../store/read/bodies.ts';
import { type Selection, selectionOf, urlFilterOf } from '../../../store/read/selection.ts';
import { idOf } from '../../../store/read/url-keys.ts';
import { type UrlRow, urlRowsByKey } from '../../../store/read/url-rows.ts';
import { hasRoute } from '../../../url/routes.ts';
import {
  capturedAt,
  type Entry,
  type EntryOptions,
  type ExportRequest,
  LineSorter,
  versionEntry,
} from '../../export/index.ts';
import { hasExchanges } from '../tables/exchanges.ts';
import { exchangeEntry, type Original, readPayload } from './exchange-entry.ts';
import { type StandingExchange, standingExchanges } from './standing-exchanges.ts';
import { type WantedUrl, wantedUrls } from './wanted-urls.ts';

interface Export extends EntryOptions {
  source: BodySource;
  selection: Selection;
  request: ExportRequest;
}

const FILTERS = ['unique', 'host', 'include', 'exclude', 'outcome', 'since', 'until', 'cycle', 'byPurpose'] as const;

/** Replay tools find an original by its URL, in their index. */
const mayBeOriginal = ({ hash, variant, isSuperseded }: StandingExchange): boolean =>
  hash !== null && variant === '' && !isSuperseded;

const lineOf = (exchange: StandingExchange): string =>
  `${exchange.hash} ${Number(!mayBeOriginal(exchange))} ${String(exchange.startedAt).padStart(15, '0')} ${JSON.stringify(exchange)}`;

/** What a selected page needs is still bound by `exclude` and by the purpose. */
async function allowedAmong(
  { selection, request }: Export,
  exchanges: StandingExchange[],
  rows: ReadonlyMap<string, UrlRow>,
): Promise<StandingExchange[]> {
  const allows = urlFilterOf({ exclude: request.exclude ?? [] });
  const left = exchanges.filter(({ url }) => allows(url));
  // A load may have no row, and is then judged by what its site says of its URL.
  const rowOf = (exchange: StandingExchange): UrlRow =>
    rows.get(idOf(exchange)) ?? ({ url: exchange.url, signals: null, content_hash: null } as UrlRow);
  const checked = await selection.byPurpose?.check(left.map(rowOf));
  return left.filter(({ purpose }, i) => purpose === 'robots' || checked?.[i] !== null);
}

/** Adds the URLs' exchanges to `sorter`. Resolves to the rows whose versions were fetched without --keep-assets. */
async function listExchanges(job: Export, urls: readonly WantedUrl[], sorter: LineSorter): Promise<UrlRow[]> {
  const { source, selection, request, onPage } = job;
  const rows = await urlRowsByKey(source.sql, urls, selection.cycle);
  const contentAt = new Map<string, number>();
  const recorded = new Set<string>();
  for await (const page of standingExchanges(source.sql, urls, selection.cycle)) {
    const isCurrent = (exchange: StandingExchange): boolean =>
      exchange.startedAt >= (rows.get(idOf(exchange))?.changed_at ?? 0);
    for (const exchange of page)
      if ((exchange.status < 300 || exchange.confirms) && isCurrent(exchange)) recorded.add(exchange.key);
    // Content from before a version that has no exchange would compete with that version in a replay.
    const current = page.filter((exchange) => recorded.has(exchange.key) || isCurrent(exchange));
    for (const exchange of await allowedAmong(job, current, rows)) {
      if (exchange.status < 300 && exchange.variant === '') contentAt.set(exchange.key, exchange.startedAt);
      await sorter.add(lineOf(exchange));
    }
  }
  const selected = urls
    .flatMap((url) => (url.isSelected && rows.get(idOf(url))) || [])
    .filter((row) => row.content_hash);
  for (const row of selected) if (row.kind === 'page') await onPage?.(row, contentAt.get(row.key) ?? capturedAt(row));
  return selected.filter(
    ({ key, url, kind }) => !recorded.has(key) && !hasRoute(url) && (request.all || !URL_KINDS[kind].isFile),
  );
}

async function* withOriginals(
  source: BodySource,
  sorter: LineSorter,
): AsyncGenerator<{ exchange: StandingExchange; original: Original | null; size: number }> {
  let [hash, original]: [string | null, Original | null] = [null, null];
  for await (const line of sorter.sorted()) {
    const exchange: StandingExchange = JSON.parse(line.slice(line.indexOf('{')));
    const isFirst = exchange.hash !== hash;
    if (isFirst)
      original = mayBeOriginal(exchange) ? { referent: exchange, payload: readPayload(source, exchange) } : null;
    hash = exchange.hash;
    const shared = exchange.variant === '' ? original : null;
    yield { exchange, original: shared, size: isFirst || !shared ? exchange.size : 0 };
  }
}

async function* entriesOf(job: Export): AsyncGenerator<Entry> {
  const { source, selection, request, gzip } = job;
  const isFiltered = FILTERS.some((name) => [request[name] || []].flat().length > 0);
  const sorter = new LineSorter();
  try {
    for await (const urls of wantedUrls(source.sql, selection, { isFiltered, signal: request.signal })) {
      request.signal?.throwIfAborted();
      yield* readAhead(await listExchanges(job, urls, sorter), (row) => versionEntry(source, null, row, gzip));
    }
    yield* readAhead(withOriginals(source, sorter), ({ exchange, original }) =>
      exchangeEntry(source, exchange, original, gzip),
    );
  } finally {
    await sorter.close();
  }
}

export async function recordedEntries(
  context: CrawlContext,
  request: ExportRequest,
  options: EntryOptions,
): Promise<AsyncIterable<Entry> | null> {
  const source = await bodySourceOf(context);
  if (!(await hasExchanges(source.sql))) return null;
  const selection = await selectionOf(source.sql, { ...request, all: true }, context.clock.now());
  return entriesOf({ ...options, source, selection, request });
}
