import type { Notify } from '../../core/notice.ts';
import { readAhead } from '../../core/read-ahead.ts';
import type { BulkStatement, Database } from '../../store/database.ts';
import type { HostFilter } from '../../store/read/host-filter.ts';
import { urlSql } from '../../store/short-urls.ts';
import { isBinary, readText, SOURCE_COLUMNS, type Source, type TextSource } from './documents.ts';
import { nameRank, sourceAtUrl } from './named-pages.ts';
import { marksIn, snippet } from './search-text.ts';
import { keptTextOf, wordIndexOf } from './tables/entries.ts';
import { byId, type Ranking } from './tables/word-index.ts';
import type { SearchResult } from './types.ts';

export interface SearchRequest extends Pick<Ranking, 'corpus' | 'query'> {
  hosts: HostFilter;
  /** The query as it was typed. */
  typed: string;
  marks: boolean;
  limit: number;
  offset: number;
}

type Match = Source & { document?: number };

const CHUNK = 50;
const MAX_TITLES_COMPARED = 300;

/**
 * The URL that is shown for a document is its original, or else the first that was indexed.
 * A document's URLs have one host. Naming it in the partition lets Citus choose on the data nodes.
 */
const sourceQuery = (condition = ''): string => `SELECT x.* FROM (
    SELECT s.document, ${SOURCE_COLUMNS},
      row_number() OVER (PARTITION BY s.host, s.document ORDER BY u.duplicate_key IS NOT NULL, s.id) AS choice
    FROM rows r, search_urls s CROSS JOIN urls u
    WHERE s.document = r.id AND u.host = s.host AND u.key = s.key AND u.content_hash IS NOT NULL${condition}
  ) x WHERE x.choice = 1`;

type Prefixed = { id: number; prefix: string };

const SOURCE_OF = byId(sourceQuery());
const SOURCE_UNDER: BulkStatement<Prefixed> = {
  columns: { id: 'bigint', prefix: 'text' },
  sql: sourceQuery(` AND substr(${urlSql('u')}, 1, length(r.prefix)) = r.prefix`),
};

/** The index knows no ports. So a document that is shown on another port is looked for on those that were asked for. */
async function matchesOf(db: Database, ids: readonly number[], hosts: HostFilter): Promise<Match[]> {
  const rows = await db.bulk<{ id: number }, Match>(
    SOURCE_OF,
    ids.map((id) => ({ id })),
  );
  const byDocument = new Map(rows.filter(({ url }) => hosts.matches(url)).map((row) => [row.document, row]));
  const elsewhere = ids.filter((id) => !byDocument.has(id));
  const prefixed = elsewhere.flatMap((id) => hosts.origins.map((origin) => ({ id, prefix: `${origin}/` })));
  for (const row of await db.bulk<Prefixed, Match>(SOURCE_UNDER, prefixed)) byDocument.set(row.document, row);
  return ids.flatMap((id) => byDocument.get(id) ?? []);
}

/** The page at a typed URL, the pages that the query names, the other matches in a title, and then the rest. */
async function* inOrder(db: Database, request: SearchRequest, notify?: Notify): AsyncGenerator<Match> {
  const index = wordIndexOf(db);
  const wanted = request.offset + request.limit;
  const atUrl = await sourceAtUrl(db, request.typed, request);
  if (atUrl) yield atUrl;
  let hasWarned = false;
  for (const inTitle of [true, false]) {
    const ids = await index.rank(db, { ...request, hostnames: request.hosts.hostnames, inTitle, wanted });
    if (ids.length >= Math.max(index.maxRanked, wanted) && !hasWarned) {
      hasWarned = true;
      const message = `Only the first ${ids.length.toLocaleString('en')} matches were ranked. Add a word or --host to narrow them.`;
      notify?.({ level: 'info', code: 'ranking-cut', message });
    }
    if (inTitle) {
      const best = await matchesOf(db, ids.splice(0, MAX_TITLES_COMPARED), request.hosts);
      const ranked = best.map((match) => ({ match, rank: nameRank(match, request.query) }));
      yield* ranked.sort((a, b) => a.rank - b.rank).map(({ match }) => match);
    }
    while (ids.length > 0) yield* await matchesOf(db, ids.splice(0, CHUNK), request.hosts);
  }
}

/** Of a family of duplicates and near-duplicates, only the best match is given. */
async function* matches(db: Database, request: SearchRequest, notify?: Notify): AsyncGenerator<Match> {
  const families = new Set<string>();
  for await (const match of inOrder(db, request, notify)) {
    if (families.has(match.family)) continue;
    families.add(match.family);
    if (families.size > request.offset) yield match;
    if (families.size === request.offset + request.limit) return;
  }
}

async function resultOf(bodies: TextSource, source: Match, { query }: SearchRequest): Promise<SearchResult> {
  const { url, title, description } = source;
  const item =
    source.kind === 'media' ? (await bodies.media?.describe(bodies.sql, [source]))?.get(source.key) : undefined;
  if (item) {
    const tags = Object.values(item.texts).filter(Boolean).join(' · ');
    return { url, title: item.title, snippet: snippet(tags, query) };
  }
  const kept = isBinary(source) && source.document ? await keptTextOf(bodies.sql, source.document) : null;
  const text = source.kind === 'media' ? null : (kept ?? (await readText(bodies, source)));
  return { url, title, snippet: snippet([description, text].filter(Boolean).join(' · '), query) };
}

/** Snippets are taken from the stored bodies, so the index need keep no text of HTML pages. */
export async function findResults(db: Database, bodies: TextSource, request: SearchRequest): Promise<SearchResult[]> {
  const results: SearchResult[] = [];
  const reads = readAhead(matches(db, request, bodies.notify), (source) => resultOf(bodies, source, request));
  for await (const result of reads) results.push(result);
  const { marks, query } = request;
  if (!marks) return results;
  return results.map((result) => ({
    ...result,
    marks: { title: marksIn(result.title ?? '', query), snippet: marksIn(result.snippet, query) },
  }));
}
