import { tsQuery, tsVector } from '../search-text.ts';
import { byId, hostToken, type Ranking, type WordIndex } from './word-index.ts';

/** Ranking reads each match's whole vector, so it takes fewer than FTS5 does. */
const MAX_RANKED = 2000;

// A GIN index is read only by a bitmap scan, which our sessions have turned off.
const PLANNER = 'SET LOCAL enable_bitmapscan = on';

/**
 * Data nodes get a setting only when told so, and without ours they may read every vector of a shard.
 * With `subquery_pushdown`, the limit inside `matchesSql` holds for each shard.
 */
const CITUS_PLANNER = `SET LOCAL citus.subquery_pushdown = on; SET LOCAL citus.propagate_set_commands = 'local';
  SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; ${PLANNER}`;

/** The first matches of the table or of each shard, and of those the oldest, so that no node's speed decides. */
const matchesSql = ({ corpus, inTitle }: Ranking): string => `SELECT id, length FROM (
    SELECT id, length FROM search_${corpus} WHERE ${inTitle ? 'title' : 'words'} @@ ?::tsquery LIMIT ?
  ) AS matches ORDER BY id LIMIT ?`;

/**
 * BM25 with every word weighted alike, since `ts_rank` takes little note of how often a word occurs.
 * `setweight` and `ts_filter` cut a vector down to the query's words. The title's rank is added.
 */
const rankSql = ({ corpus }: Ranking): string => `
  SELECT id FROM search_${corpus} WHERE id = ANY (?::bigint[]) ORDER BY ts_rank(title, ?::tsquery, 1) * ? + coalesce((
    SELECT sum(cardinality(positions) / (cardinality(positions) + 0.3 + 0.9 * length / ?::float8))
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
    tx.bulk(
      { ...byId(`DELETE FROM search_${corpus} USING rows r WHERE search_${corpus}.id = r.id`), shardBy: 'id' },
      documents,
    ),

  rank(db, ranking) {
    const { query, hostnames, wanted } = ranking;
    const hosts = hostnames.map((hostname) => `'${hostToken(hostname)}'`).join(' | ');
    const match = hosts ? `${tsQuery(query)} & (${hosts})` : tsQuery(query);
    const anyTerm = query.map((term) => tsQuery([term])).join(' | ');
    const tokens = query.flatMap((term) => term.tokens).join(' ');
    return db.transaction(async (tx) => {
      await tx.script(tx.isDistributed ? CITUS_PLANNER : PLANNER);
      const most = Math.max(MAX_RANKED, wanted);
      const matches = await tx.all<{ id: number; length: number }>(matchesSql(ranking), [match, most, most]);
      if (matches.length === 0) return [];
      const meanLength = matches.reduce((sum, { length }) => sum + length, 0) / matches.length;
      const parameters = [`{${matches.map(({ id }) => id)}}`, anyTerm, 3 * query.length, meanLength + 1, tokens];
      return (await tx.all<{ id: number }>(rankSql(ranking), parameters)).map(({ id }) => id);
    });
  },
};
