import { invalidUsage, messageOf } from '../../core/errors.ts';
import { readAhead } from '../../core/read-ahead.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import { runExtractHook } from '../../engine/visit/extract.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { pageOf } from '../../feature-support/pages.ts';
import { type NewData, replaceData } from '../../store/frontier/replace-data.ts';
import { recordsOf } from '../../store/read/records.ts';
import { selectedRows, selectionOf } from '../../store/read/selection.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { storeSettings } from './stored-settings.ts';
import type { ReextractOptions, ReextractSummary } from './types.ts';

const MAX_FAILURES_NAMED = 5;
const MAX_BATCH_CHARACTERS = 2 ** 23;

export async function reextract(context: CrawlContext, options: ReextractOptions): Promise<ReextractSummary> {
  const { clock, notify, closing } = context;
  const [db, { hooks }] = [await context.database(), await context.rules()];
  if (!hooks.extract) {
    throw invalidUsage('This crawl has no extract hook. Give --hooks a file that exports one.');
  }
  const selection = await selectionOf(db, { host: options.host }, clock.now());
  await storeSettings(context, db);
  const signal = options.signal ? AbortSignal.any([options.signal, closing]) : closing;
  const summary: ReextractSummary = { pages: 0, changed: 0, failed: 0 };

  /** Null when the page's data stays as it is. */
  async function extract({ row, record }: { row: UrlRow; record: CrawlRecord }): Promise<NewData | null> {
    const page = pageOf(context, record);
    try {
      // A hook that catches errors must not take a missing body for an empty page.
      await page.body();
      Object.defineProperty(page, 'headers', { value: await page.headers });
      // While crawling, a hook sees only the reply that brought the body, and never a later 304 or 503.
      if (page.status === null || page.status >= 300) page.status = 200;
      const json = signal.aborted ? undefined : await runExtractHook(hooks, page, clock, signal);
      if (json === undefined || json === row.data) return null;
      return { pageHost: row.host, pageKey: row.key, bodyHash: row.content_hash as string, json };
    } catch (error) {
      if (isOutage(error)) throw error;
      const message = `${page.url} keeps its data: ${messageOf(error)}`;
      if (++summary.failed <= MAX_FAILURES_NAMED) notify({ level: 'warning', code: 'reextract-failed', message });
      return null;
    }
  }

  for await (const rows of selectedRows(db, selection)) {
    const records = await recordsOf(db, rows);
    const pages = records.map((record, i) => ({ row: rows[i] as UrlRow, record, size: record.size }));
    const batch: NewData[] = [];
    let characters = 0;
    const write = async (): Promise<void> => {
      summary.changed += await replaceData(db, batch.splice(0), Math.floor(clock.now()));
      characters = 0;
    };
    for await (const data of readAhead(pages, extract)) {
      if (signal.aborted) break;
      summary.pages++;
      if (data) batch.push(data);
      characters += data?.json?.length ?? 0;
      if (characters > MAX_BATCH_CHARACTERS) await write();
    }
    await write();
    if (signal.aborted) break;
  }
  return summary;
}
