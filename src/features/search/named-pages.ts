// A query often names a page: by its URL, or by what the page is called. BM25 cannot tell such a page from one that
// only mentions the name more often.
import { unescape as decodePercents } from 'node:querystring';
import { codeOf } from '../../core/errors.ts';
import type { Sql } from '../../store/database.ts';
import type { HostFilter } from '../../store/read/host-filter.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { type Source, sourcesOf } from './documents.ts';
import { parseQuery, type SearchQuery } from './search-text.ts';
import type { Ranking } from './tables/word-index.ts';

/** What parts a title into the page's own name, its section and its site. */
const SEPARATOR = /\s[-–—·•»/]+\s|[|｜]|:+\s/;
/** One word that has a scheme, or starts with a dotted name or a port. */
const MAY_BE_URL = /^[^\s"/]*[.:]\S+$/;

const wordsOf = (query: SearchQuery): string => query.flatMap(({ tokens }) => tokens).join(' ');

function fileNameIn(url: string): string {
  const name = /([^/]*?)(?:\.\w{1,5})?(?:\/(?:index\.\w+)?)?$/.exec(new URL(url).pathname.slice(-300))?.[1];
  return decodePercents(name ?? '');
}

/** From 0, for a page whose whole title is the query, to 3, for one that the query does not name. */
export function nameRank({ title, url }: Pick<Source, 'title' | 'url'>, query: SearchQuery): number {
  const wanted = wordsOf(query);
  const isQuery = (text = ''): boolean => wordsOf(parseQuery(text)) === wanted;
  const [first, ...others] = (title ?? '').split(SEPARATOR);
  if (isQuery(title ?? '')) return 0;
  if (isQuery(first) || isQuery(fileNameIn(url))) return 1;
  return others.some((part) => isQuery(part)) ? 2 : 3;
}

async function rowAt(sql: Sql, typed: string): Promise<UrlRow | undefined> {
  try {
    const row = await rowByUrl(sql, typed);
    return row?.redirect_to ? ((await followRedirects(sql, [row]))[0]?.end ?? undefined) : row;
  } catch (error) {
    if (codeOf(error) === 'invalid-url') return undefined;
    throw error;
  }
}

/** What is stored for a query that is a URL, with or without its scheme, or where that URL redirects. */
export async function sourceAtUrl(
  sql: Sql,
  typed: string,
  { corpus, hosts }: Pick<Ranking, 'corpus'> & { hosts: HostFilter },
): Promise<Source | undefined> {
  const row = MAY_BE_URL.test(typed.trim()) ? await rowAt(sql, typed) : undefined;
  if (!row || (row.kind === 'media') !== (corpus === 'media')) return undefined;
  if (!hosts.matches(row.url)) return undefined;
  return (await sourcesOf(sql, [row]))[0];
}
