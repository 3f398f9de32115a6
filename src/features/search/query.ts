import { invalidUsage, TreadlightError } from '../../core/errors.ts';
import { oneOf, readOption, wholeNumber } from '../../core/settings/setting-values.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Database } from '../../store/database.ts';
import { selectedHosts } from '../../store/read/selection.ts';
import { SCHEMA_DIALECTS } from '../../store/schema/dialect.ts';
import { searchTables } from '../../store/schema/search-tables.ts';
import { textSourceOf } from './documents.ts';
import { bringIndexUpToDate } from './indexing.ts';
import { findResults } from './results.ts';
import { MAX_QUERY_TOKENS, parseQuery } from './search-text.ts';
import { CORPORA } from './tables/word-index.ts';
import type { SearchOptions, SearchResult } from './types.ts';

const DEFAULT_LIMIT = 10;

async function runSearch(context: CrawlContext, typed: string, options: SearchOptions): Promise<SearchResult[]> {
  if (typeof typed !== 'string') throw invalidUsage('The query must be a string of words.');
  let isTruncated = false;
  const request = {
    typed,
    marks: options.marks === true,
    query: parseQuery(typed, () => {
      isTruncated = true;
    }),
    corpus: readOption('--in', options.in ?? 'pages', oneOf(...CORPORA)),
    hosts: selectedHosts(options.host),
    limit: readOption('--limit', options.limit ?? DEFAULT_LIMIT, wholeNumber(1)),
    offset: readOption('--offset', options.offset ?? 0, wholeNumber(0)),
  };
  const message = `Only the first ${MAX_QUERY_TOKENS} words of the query are used.`;
  if (isTruncated) context.notify({ level: 'warning', code: 'query-cut', message });
  const db = await context.database();
  if (request.query.length === 0) return [];
  const signal = options.signal ? AbortSignal.any([context.closing, options.signal]) : context.closing;
  await bringIndexUpToDate(context, signal, true).catch((error: unknown) => {
    throw context.closing.aborted ? new TreadlightError('closed', 'The crawl is closed. Open it again.') : error;
  });
  return findResults(db, await textSourceOf(context), request);
}

/** Searches on a connection with an empty index of its own. SQLite looks for a name among the temporary tables first. */
async function searchTemporaryIndex(
  context: CrawlContext,
  db: Database,
  typed: string,
  options: SearchOptions,
): Promise<SearchResult[]> {
  const tables = searchTables(SCHEMA_DIALECTS.sqlite).replace(/CREATE (VIRTUAL )?TABLE /g, '$&temp.');
  // A new index reads every URL, so it needs none of the changes that an index would delete.
  const noChanges = 'CREATE TEMP TABLE media_changes AS SELECT * FROM main.media_changes LIMIT 0;';
  await db.run('PRAGMA temp_store = FILE');
  await db.transaction((tx) => tx.script(tables + noChanges));
  return runSearch({ ...context, database: async () => db }, typed, options);
}

/** Where a folder store's index is behind and cannot be written, a temporary one is built. */
export async function search(context: CrawlContext, typed: string, options: SearchOptions): Promise<SearchResult[]> {
  const { folder } = context;
  try {
    return await runSearch(context, typed, options);
  } catch (error) {
    if (folder === null) throw error;
    const stores = await context.drivers.folderStores();
    if (!stores.isWriteRefused(error) || !(await context.exists())) throw error;
    const message = `The search index in ${folder} is behind and cannot be written, so a temporary one is built for each search.`;
    context.notify({ level: 'warning', code: 'index-temporary', message });
    const db = await stores.open(folder, { temporaryOnly: true });
    return searchTemporaryIndex(context, db, typed, options).finally(() => db.close());
  }
}
