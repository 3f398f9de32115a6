// Which URLs an export of exchanges holds. The lists are sorted on disk, so memory does not follow the size of the crawl.
import type { BulkStatement, Sql } from '../../../store/database.ts';
import { type Selection, selectedRows } from '../../../store/read/selection.ts';
import { idOf, type UrlKey } from '../../../store/read/url-keys.ts';
import { LineSorter } from '../../export/index.ts';
import { usesOf } from '../tables/uses.ts';

export interface WantedUrl extends UrlKey {
  /** Whether the filters chose it. Otherwise it is there because another URL needs it. */
  isSelected: boolean;
}

const BATCH = 100;
/** Assets that import each other would be followed for ever. A real chain of assets and redirects is shorter. */
const MAX_STEPS = 32;

const NEXT_KEYS = `SELECT DISTINCT host, key FROM exchanges WHERE (host, key) > (?, ?) ORDER BY host, key LIMIT ${BATCH}`;

const ROBOTS: BulkStatement<UrlKey> = {
  columns: { host: 'text' },
  sql: "SELECT e.host, e.key FROM rows r, exchanges e WHERE e.host = r.host AND e.purpose = 'robots'",
};

/** A selected URL's line sorts before any other for it. */
const lineOf = (url: UrlKey, isSelected: boolean): string => `${idOf(url)} ${isSelected ? 0 : 1}`;

async function* distinctIn(lines: LineSorter): AsyncGenerator<WantedUrl[]> {
  let batch: WantedUrl[] = [];
  let previous = '';
  for await (const line of lines.sorted()) {
    const [host, key, mark] = line.split(' ') as [string, string, string];
    if (key !== previous) batch.push({ host, key, isSelected: mark === '0' });
    previous = key;
    if (batch.length < BATCH) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

async function addAllRecorded(sql: Sql, wanted: LineSorter, signal?: AbortSignal): Promise<void> {
  for (let after: UrlKey | undefined = { host: '', key: '' }; after; ) {
    signal?.throwIfAborted();
    const urls: UrlKey[] = await sql.all(NEXT_KEYS, [after.host, after.key]);
    for (const url of urls) await wanted.add(lineOf(url, false));
    after = urls[BATCH - 1];
  }
}

/** Adds `users`, what they use, and so on, and the robots.txt of their hosts. It closes `users`. */
async function addWithUses(
  sql: Sql,
  users: LineSorter,
  wanted: LineSorter,
  { cycle, signal }: { cycle: number | null; signal: AbortSignal | undefined },
): Promise<void> {
  const wasCurrent = `(a.ended_cycle IS NULL${cycle === null ? '' : ` OR a.ended_cycle > ${cycle}`})`;
  let [current, next] = [users, new LineSorter()];
  try {
    for (let step = 0, hasMore = true; hasMore && step < MAX_STEPS; step++) {
      let lastHost = '';
      hasMore = false;
      for await (const urls of distinctIn(current)) {
        signal?.throwIfAborted();
        const hosts = urls.filter(({ host }, i) => host !== (urls[i - 1]?.host ?? lastHost));
        lastHost = urls.at(-1)?.host ?? '';
        for (const url of urls) await wanted.add(lineOf(url, url.isSelected));
        for (const url of await sql.bulk<UrlKey, UrlKey>(ROBOTS, hosts)) await wanted.add(lineOf(url, false));
        const used = new Set((await usesOf(sql, urls, wasCurrent)).map((url) => lineOf(url, false)));
        for (const line of used) await next.add(line);
        hasMore ||= used.size > 0;
      }
      await current.close();
      [current, next] = [next, new LineSorter()];
    }
  } finally {
    await current.close();
    await next.close();
  }
}

/** In batches, each URL once. Without filters that is every URL. With them, the selected URLs and all that they need. */
export async function* wantedUrls(
  sql: Sql,
  selection: Selection,
  { isFiltered, signal }: { isFiltered: boolean; signal: AbortSignal | undefined },
): AsyncGenerator<WantedUrl[]> {
  const wanted = new LineSorter();
  const selected = isFiltered ? new LineSorter() : wanted;
  try {
    for await (const rows of selectedRows(sql, selection)) {
      signal?.throwIfAborted();
      for (const row of rows) {
        const wasAsked = row.fetched_at !== null || row.reason === 'robots';
        if (wasAsked) await selected.add(lineOf(row, true));
      }
    }
    if (isFiltered) await addWithUses(sql, selected, wanted, { cycle: selection.cycle, signal });
    else await addAllRecorded(sql, wanted, signal);
    yield* distinctIn(wanted);
  } finally {
    await selected.close();
    await wanted.close();
  }
}
