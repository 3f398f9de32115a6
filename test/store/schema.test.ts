import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../scripts/servers.mjs';
import { DISTRIBUTION } from '../../src/store/schema/distribution.ts';
import { collect, newStore } from '../support/crawl.ts';
import { describeIfInstalled, describeOnCitus, describeWith } from '../support/servers.ts';
import { page, startSite } from '../support/site.ts';

/** These do not grow with pages, URLs or hosts, so on Citus they stay on the coordinator. */
// biome-ignore format: a list
const SMALL_TABLES = [
  'archive_runs', 'blocks', 'budgets', 'consumers', 'counts', 'crawl', 'cycles', 'feed_head', 'firings', 'host_delays',
  'media_workers', 'purged_bodies', 'rejudge', 'reservations', 'revoked_workers', 'schedules', 'search_state', 'workers',
];

const OURS = 'relnamespace = current_schema()::regnamespace';
const TABLES = `SELECT relname FROM pg_class WHERE ${OURS} AND relkind IN ('r', 'p') AND NOT relispartition`;
const WITHOUT_REPLICA_IDENTITY = `SELECT relname FROM pg_class c WHERE ${OURS} AND relkind = 'r' AND relreplident <> 'f'
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisreplident OR indisprimary AND relreplident = 'd'))`;

/** A plain session, as a user's own program has. It gives a function that resolves to a query's rows. */
async function sessionOn({ store, schema }, role = 'postgres') {
  const client = new pg.Client(store.replace('postgres@', `${role}@`));
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`SET search_path = ${schema}`);
  return async (text, values) => (await client.query(text, values)).rows;
}

const namesOf = (rows) => rows.map(({ relname }) => relname).sort();

async function freshStore(url) {
  const store = newStore(url);
  await (await store.open()).seed(['http://127.0.0.1/']);
  return sessionOn(store);
}

describeWith(['postgres'], 'the tables of a new store on PostgreSQL', (servers) => {
  test('each have a replica identity, and are either distributed or known to stay small', async () => {
    const query = await freshStore(servers.postgres.url);
    expect(namesOf(await query(TABLES))).toEqual([...Object.keys(DISTRIBUTION), ...SMALL_TABLES].sort());
    expect(await query(WITHOUT_REPLICA_IDENTITY)).toEqual([]);
  });
});

describeOnCitus('the tables of a new store on Citus', (cluster) => {
  test('each have a replica identity, and only the small ones are on the coordinator', async () => {
    const query = await freshStore(cluster.url);
    const local = `${TABLES} AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'h')`;
    expect(namesOf(await query(local))).toEqual(SMALL_TABLES);
    expect(await query(WITHOUT_REPLICA_IDENTITY)).toEqual([]);
  });
});

describeIfInstalled(['postgres'], 'under a publication for all tables', () => {
  test('a crawl, a recrawl, a search, the feed, a purge and an archive work', async () => {
    const postgres = await startPostgres({ settings: { fsync: 'off', wal_level: 'logical' } });
    onTestFinished(postgres.stop);
    await postgres.sql('CREATE PUBLICATION everything FOR ALL TABLES');
    const other = await startSite({ '/': page('Other') }, { host: 2 });
    const pages = { '/': page('Home', '/a', '/b'), '/a': page('First'), '/b': page('Gone') };
    const site = await startSite(pages);
    const store = newStore(postgres.url);
    const crawl = await store.crawl([site.url(), other.url()]);
    expect(await crawl.search('First')).toHaveLength(1);
    Object.assign(pages, { '/a': page('Second'), '/b': 410 });
    await crawl.recrawl();
    await crawl.work();
    expect(await crawl.search('Second')).toHaveLength(1);
    expect(await collect(crawl.feed())).toHaveLength(6);
    await crawl.block(other.url(), { purge: true });
    const { deleted } = await crawl.archive({ keep: 0, grace: 0 });
    expect(deleted.versions).toBe(2);
    expect(deleted.attempts).toBeGreaterThan(0);
    expect((await collect(crawl.records())).map(({ title }) => title).sort()).toEqual(['Home', 'Second']);
    expect(await crawl.verify()).toMatchObject({ ok: true });
    // Partitions are made as a crawl goes.
    expect(await (await sessionOn(store))(WITHOUT_REPLICA_IDENTITY)).toEqual([]);
  });
});

const VIEW_COLUMNS = `SELECT table_name, column_name, data_type, collation_name FROM information_schema.columns
  WHERE table_schema = current_schema() AND table_name IN ('crawl_jobs', 'crawl_attempts', 'crawled_pages')
  ORDER BY table_name, ordinal_position`;

/** They leave out what differs between two crawls: times, and the names of workers. */
const QUERIES = [
  'SELECT mode, status, reason, started_at <= ended_at AS ended FROM crawl_jobs',
  `SELECT url, host, status, error, bytes, cycle = (SELECT cycle FROM crawl_jobs) AS in_cycle
   FROM crawl_attempts ORDER BY url`,
  'SELECT url FROM crawl_attempts WHERE status = 404 ORDER BY url',
  'SELECT host, count(*), sum(bytes) FROM crawl_attempts GROUP BY host ORDER BY host',
  'SELECT url, status, title, description, raw_html, content_hash FROM crawled_pages ORDER BY url',
  "SELECT url, raw_html FROM crawled_pages WHERE title = 'Café' ORDER BY url",
  "SELECT url, title FROM crawled_pages WHERE raw_html ILIKE '%CAFé%' ORDER BY url",
  'SELECT count(*), sum(length(raw_html)) FROM crawled_pages WHERE crawled_at <= now()',
  'SELECT p.url, j.mode FROM crawled_pages p JOIN crawl_jobs j USING (cycle) ORDER BY url LIMIT 3',
];

describeOnCitus('the views on Citus', (cluster) => {
  describeWith(['postgres'], 'and on PostgreSQL', (servers) => {
    test('have the same columns and rows, also for a role that may only read', async () => {
      const pagesOf = (host) => ({ '/': page(`Home ${host}`, '/a', '/missing'), '/a': page('Café') });
      const sites = await Promise.all([1, 2, 3, 4].map((host) => startSite(pagesOf(host), { host })));
      async function readViews(url) {
        const store = newStore(url);
        await store.crawl(sites.map((site) => site.url()));
        const owner = await sessionOn(store);
        const role = `reader_${store.schema}`;
        await owner(`CREATE ROLE ${role} LOGIN`);
        await owner(`GRANT USAGE ON SCHEMA ${store.schema} TO ${role}`);
        // A data node checks the reader's own right to a shard, so a grant on the views alone would not do.
        await owner(`GRANT SELECT ON ALL TABLES IN SCHEMA ${store.schema} TO ${role}`);
        const answers = [];
        for (const query of [owner, await sessionOn(store, role)]) {
          for (const text of [VIEW_COLUMNS, ...QUERIES]) answers.push([text, await query(text)]);
        }
        return { answers, owner };
      }
      const plain = await readViews(servers.postgres.url);
      const citus = await readViews(cluster.url);
      for (const [text, rows] of plain.answers) expect(rows, text).not.toEqual([]);
      expect(citus.answers).toEqual(plain.answers);

      for (const text of QUERIES) {
        const [{ 'QUERY PLAN': plan }] = await citus.owner(`EXPLAIN (FORMAT JSON) ${text}`);
        expect(
          tablesInSubplans(plan).filter((table) => !SMALL_TABLES.includes(table)),
          text,
        ).toEqual([]);
      }
    });
  });
});

/** The tables whose rows Citus gathers on the coordinator before it runs the rest of a query. */
function tablesInSubplans(plan, isInside = false) {
  if (plan === null || typeof plan !== 'object') return [];
  return Object.entries(plan).flatMap(([name, value]) =>
    name === 'Relation Name' && isInside ? [value] : tablesInSubplans(value, isInside || name === 'Subplans'),
  );
}
