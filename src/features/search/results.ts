import type { Notify } from '../../core/notice.ts';
import { readAhead } from '../../core/read-ahead.ts';
import type { Database } from '../../store/database.ts';
import { isBinary, readText, SOURCE_COLUMNS, type Source, type TextSource } from './documents.ts';
import { snippet } from './search-text.ts';
import { keptTextOf, wordIndexOf } from './tables/entries.ts';
import { byId, type Ranking } from './tables/word-index.ts';
import type { SearchResult } from './types.ts';

export interface SearchRequest extends Omit<Ranking, 'inTitle' | 'wanted'> {
  limit: number;
  offset: number;
}

type Match = Source & { document: number };

const CHUNK = 50;

/**
 * The URL that is shown for a document is its original, or else the first that was indexed.
 * A document's URLs have one host. Naming it in the partition lets Citus choose on the data nodes.
 */
const SOURCE_OF = byId(`SELECT x.* FROM (
    SELECT s.document, ${SOURCE_COLUMNS},
      row_number() OVER (PARTITION BY s.host, s.document ORDER BY u.duplicate_key IS NOT NULL, s.id) AS choice
    FROM rows r, search_urls s CROSS JOIN urls u
    WHERE s.document = r.id AND u.host = s.host AND u.key = s.key AND u.content_hash IS NOT NULL
  ) x WHERE x.choice = 1`);

/** Matches in the title come first. Of a family of duplicates and near-duplicates, only the best match is given. */
async function* matches(db: Database, request: SearchRequest, notify?: Notify): AsyncGenerator<Match> {
  const families = new Set<string>();
  const index = wordIndexOf(db);
  const wanted = request.offset + request.limit;
  let hasWarned = false;
  for (const inTitle of [true, false]) {
    const ids = await index.rank(db, { ...request, inTitle, wanted });
    if (ids.length >= Math.max(index.maxRanked, wanted) && !hasWarned) {
      hasWarned = true;
      const message = `Only the first ${ids.length.toLocaleString('en')} matches were ranked. Add a word or --host to narrow them.`;
      notify?.({ level: 'info', code: 'ranking-cut', message });
    }
    for (let start = 0; start < ids.length; start += CHUNK) {
      const chunk = ids.slice(start, start + CHUNK).map((id) => ({ id }));
      const rows = await db.bulk<{ id: number }, Match>(SOURCE_OF, chunk);
      for (const { id } of chunk) {
        const source = rows.find(({ document }) => document === id);
        if (!source || families.has(source.family)) continue;
        families.add(source.family);
        if (families.size > request.offset) yield source;
        if (families.size === wanted) return;
      }
    }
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
  const kept = isBinary(source) ? await keptTextOf(bodies.sql, source.document) : null;
  const text = source.kind === 'media' ? null : (kept ?? (await readText(bodies, source)));
  return { url, title, snippet: snippet([description, text].filter(Boolean).join(' · '), query) };
}

/** Snippets are taken from the stored bodies, so the index need keep no text of HTML pages. */
export async function findResults(db: Database, bodies: TextSource, request: SearchRequest): Promise<SearchResult[]> {
  const results: SearchResult[] = [];
  const reads = readAhead(matches(db, request, bodies.notify), (source) => resultOf(bodies, source, request));
  for await (const result of reads) results.push(result);
  return results;
}
