import { tsQuery, tsVector } from '../search-text.ts';
import { byId, hostToken, type Ranking, type WordIndex } from './word-index.ts';

/** Ranking reads each match's whole vector, so it takes fewer than FTS5 does. */
const MAX_RANKED = 2000;

// A GIN index is read only by a bitmap scan, which our sessions have turned off.
const PLANNER = 'SET LOCAL enable_bitmapscan = on';

/**
 * BM25 with every word weighted alike, since `ts_rank` takes little note of how often a word occurs.
 * `setweight` and `ts_filter` cut a vector down to the query's words. The title's rank is added.
 */
const rankSql = ({ corpus, inTitle }: Ranking): string => `
  WITH matches AS MATERIALIZED (
    SELECT id, title, words, length FROM search_${corpus} WHERE ${inTitle ? 'title' : 'words'} @@ ?::tsquery LIMIT ?
  )
  SELECT id FROM matches ORDER BY ts_rank(title, ?::tsquery, 1) * ? + coalesce((
    SELECT sum(cardinality(positions) /
      (cardinality(positions) + 0.3 + 0.9 * length / (SELECT avg(length)::float8 + 1 FROM matches)))
    FROM unnest(ts_filter(setweight(setweight(words, 'D'), 'A', string_to_array(?, ' ')), '{a}'))
  ), 0) DESC, id`;

export const tsvectorIndex: WordIndex = {
  maxRanked: MAX_RANKED,

  wordsOf: (hostname, { title, description, text }, onTruncated) => ({
    hostname: hostToken(hostname),
    title: tsVector([title]),
    description: '',
    text: tsVector([title, description, text], onTruncated),
    length: text.length,
  }),

  insert: (tx, corpus, documents) =>
    tx.bulk(
      {
        columns: { id: 'bigint', title: 'text', text: 'text', hostname: 'text', length: 'bigint' },
        sql: `INSERT INTO search_${corpus} (id, title, words, length)
              SELECT r.id, (r.title || ' ' || r.hostname)::tsvector, (r.text || ' ' || r.hostname)::tsvector, r.length
              FROM rows r`,
      },
      documents,
    ),

  remove: (tx, corpus, documents) =>
    tx.bulk(byId(`DELETE FROM search_${corpus} WHERE id IN (SELECT r.id FROM rows r)`), documents),

  rank(db, ranking) {
    const { query, hostnames, wanted } = ranking;
    const hosts = hostnames.map((hostname) => `'${hostToken(hostname)}'`).join(' | ');
    const match = hosts ? `${tsQuery(query)} & (${hosts})` : tsQuery(query);
    const anyTerm = query.map((term) => tsQuery([term])).join(' | ');
    const tokens = query.flatMap((term) => term.tokens).join(' ');
    return db.transaction(async (tx) => {
      await tx.script(PLANNER);
      const parameters = [match, Math.max(MAX_RANKED, wanted), anyTerm, 3 * query.length, tokens];
      return (await tx.all<{ id: number }>(rankSql(ranking), parameters)).map(({ id }) => id);
    });
  },
};
