import { expect, test } from 'vitest';
import { parseQuery } from '../../../src/features/search/search-text.ts';
import { tsvectorIndex } from '../../../src/features/search/tables/tsvector-index.ts';
import { newStore } from '../../support/crawl.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { databaseOf } from './support.ts';

const documents = Array.from({ length: 3000 }, (_, i) => {
  const birds = 'heron '.repeat(i % 3 ? 0 : 1 + (i % 7)) + 'grey egret '.repeat(i % 5 ? 0 : 1 + (i % 4));
  const texts = {
    title: i % 90 ? 'Notes' : `Heron ${'notes '.repeat(i % 4)}`,
    description: '',
    text: `${birds}${'river '.repeat(1 + (i % 23))}`,
  };
  return { id: i + 1, ...tsvectorIndex.wordsOf(`host${i % 2}.example`, texts) };
});

async function indexAt(url) {
  const store = newStore(url);
  await (await store.open()).seed(['http://127.0.0.1/']);
  const db = await databaseOf(store);
  await db.transaction((tx) => tsvectorIndex.insert(tx, 'pages', documents));
  await db.run('ANALYZE search_pages');
  return db;
}

const rank = (db, typed, options) =>
  tsvectorIndex.rank(db, { corpus: 'pages', query: parseQuery(typed), hostnames: [], wanted: 10, ...options });

/** The plans of the queries that `work` makes in its transactions, each under the settings that it ran with. */
async function plansOf(db, work) {
  const plans = [];
  const explaining = (tx) => ({
    isDistributed: tx.isDistributed,
    script: (sql) => tx.script(sql),
    async all(sql, parameters) {
      plans.push((await tx.all(`EXPLAIN ${sql}`, parameters)).map((row) => row['QUERY PLAN']).join('\n'));
      return tx.all(sql, parameters);
    },
  });
  await work({ transaction: (run) => db.transaction((tx) => run(explaining(tx))) });
  return plans;
}

describeOnCitus('ranking on Citus', (cluster) => {
  describeWith(['postgres'], 'beside plain PostgreSQL', (servers) => {
    test('gives the same order, from the indexes of the data nodes', async () => {
      const [citus, plain] = await Promise.all([cluster.url, servers.postgres.url].map(indexAt));
      for (const [typed, options, count] of [
        ['heron', {}, 1000],
        ['heron', { inTitle: true }, 34],
        ['heron egret', {}, 200],
        ['"grey egret"', { hostnames: ['host1.example'] }, 300],
        ['river', { wanted: 5000 }, 3000],
      ]) {
        const expected = await rank(plain, typed, options);
        expect(expected, typed).toHaveLength(count);
        expect(await rank(citus, typed, options), typed).toEqual(expected);
      }

      // Of too many matches, the oldest are ranked.
      const oldest = documents.slice(0, tsvectorIndex.maxRanked).map(({ id }) => id);
      expect((await rank(citus, 'river')).sort((a, b) => a - b)).toEqual(oldest);

      const [matching, scoring] = await plansOf(citus, (db) => rank(db, 'river'));
      expect(matching).toMatch(/Node: .*Limit.*Sort.*Limit.*Bitmap Index Scan on search_pages_by_word/s);
      expect(scoring).toMatch(/Node: .*search_pages_pkey.*Function Scan/s);
      expect(matching + scoring).not.toMatch(/Distributed Subplan|Seq Scan/);
    });
  });
});
