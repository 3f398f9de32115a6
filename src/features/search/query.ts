import { messageOf, TreadlightError } from '../../core/errors.ts';
import { oneOf, type ValueReader, wholeNumber } from '../../core/settings/setting-values.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { itemsOf } from '../../store/read/selection.ts';
import { hostnameOf } from '../../store/read/url-keys.ts';
import { bringIndexUpToDate } from './indexing.ts';
import { findResults } from './results.ts';
import { MAX_QUERY_TOKENS, parseQuery } from './search-text.ts';
import { CORPORA } from './tables/word-index.ts';
import type { SearchOptions, SearchResult } from './types.ts';

const DEFAULT_LIMIT = 10;

function readOption<T>(flag: string, read: ValueReader<T>, given: unknown): T {
  try {
    return read(given);
  } catch (error) {
    throw new TreadlightError('invalid-usage', `${flag} takes ${messageOf(error)}, not ${JSON.stringify(given)}.`);
  }
}

export async function runSearch(context: CrawlContext, typed: string, options: SearchOptions): Promise<SearchResult[]> {
  if (typeof typed !== 'string') throw new TreadlightError('invalid-usage', 'The query must be a string of words.');
  let isCut = false;
  const question = {
    query: parseQuery(typed, () => {
      isCut = true;
    }),
    corpus: readOption('--in', oneOf(...CORPORA), options.in ?? 'pages'),
    hostnames: itemsOf(options.host).map(hostnameOf),
    limit: readOption('--limit', wholeNumber(1), options.limit ?? DEFAULT_LIMIT),
    offset: readOption('--offset', wholeNumber(0), options.offset ?? 0),
  };
  const message = `Only the first ${MAX_QUERY_TOKENS} words of the query are used.`;
  if (isCut) context.notify({ level: 'warning', code: 'query-cut', message });
  const db = await context.database();
  if (question.query.length === 0) return [];
  const signal = options.signal ? AbortSignal.any([context.closing, options.signal]) : context.closing;
  await bringIndexUpToDate(context, signal, true).catch((error: unknown) => {
    throw context.closing.aborted ? new TreadlightError('closed', 'The crawl is closed. Open it again.') : error;
  });
  return findResults(db, await bodySourceOf(context), question);
}
