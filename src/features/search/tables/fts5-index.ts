import { fts5Query, indexTokens } from '../search-text.ts';
import { byId, hostToken, type WordIndex } from './word-index.ts';

const MAX_RANKED = 10_000;

const spaced = (text: string): string => indexTokens(text).join(' ');

export const fts5Index: WordIndex = {
  maxRanked: MAX_RANKED,

  wordsOf: (hostname, { title, description, text }) => ({
    hostname: hostToken(hostname),
    title: spaced(title),
    description: spaced(description),
    text: spaced(text),
    length: text.length,
  }),

  // After an INSERT … SELECT, FTS5 writes out its pending words, and must later merge all those small segments.
  async insert(tx, corpus, documents) {
    const insert = `INSERT INTO search_${corpus} (rowid, title, description, text, host)
                    VALUES (CAST(? AS INTEGER), ?, ?, ?, ?)`;
    for (const { id, title, description, text, hostname } of documents)
      await tx.run(insert, [id, title, description, text, hostname]);
  },

  remove: (tx, corpus, documents) =>
    tx.bulk(byId(`DELETE FROM search_${corpus} WHERE rowid = CAST(r.id AS INTEGER)`), documents),

  async rank(db, { corpus, query, hostnames, inTitle, wanted }) {
    const words = `(${fts5Query(query)})`;
    const hosts = hostnames.map((hostname) => `"${hostToken(hostname)}"`).join(' OR ');
    const match = [inTitle && `title : ${words}`, words, hosts && `(${hosts})`].filter(Boolean).join(' AND ');
    const rows = await db.all<{ id: number; score: number }>(
      `SELECT rowid AS id, bm25(search_${corpus}, 20, 5, 1, 0) AS score FROM search_${corpus}
       WHERE search_${corpus} MATCH ? LIMIT ?`,
      [match, Math.max(MAX_RANKED, wanted)],
    );
    return rows.sort((a, b) => a.score - b.score).map(({ id }) => id);
  },
};
