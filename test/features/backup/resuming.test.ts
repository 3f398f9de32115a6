import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../../src/app/open-context.ts';
import { copyTo } from '../../../src/features/backup/copy-store.ts';
import { until } from '../../cluster/commands.ts';
import { contentsOf } from '../../release/contents.mjs';
import { collect, newStore, temporaryFolder } from '../../support/crawl.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { page, startSite } from '../../support/site.ts';

const PATHS = ['/a', '/b', '/c', '/d'];

async function crawled(store) {
  const site = await startSite((path) =>
    path === '/' ? page('Home', ...PATHS) : PATHS.includes(path) ? page(path) : 404,
  );
  return { ...store, site, opened: await store.crawl(site.url()) };
}

/** Copies two rows at a time. `beforeCommit` is called in each transaction of the target, and may throw. */
function copy(from, to, beforeCommit = () => {}, blobs = 'db') {
  const context = openContext({
    store: from.store,
    schema: from.schema,
    onNotice: (notice) => to.notices.push(notice),
  });
  async function openPostgres(url, schema) {
    const db = await context.drivers.openPostgres(url, schema);
    const transaction = (work) =>
      db.transaction(async (tx) => {
        const result = await work(tx);
        await beforeCommit(tx);
        return result;
      });
    return schema === to.schema ? { ...db, transaction } : db;
  }
  const watched = { ...context, drivers: { ...context.drivers, openPostgres } };
  onTestFinished(context.close);
  return copyTo(watched, to.store, { schema: to.schema, blobs }, { batchRows: 2, noticeEveryMs: 0 });
}

/** Stops a copy in the transaction that brings `table` to this many rows. */
const stopAt = (table, rows) => async (tx) => {
  if ((await tx.get(`SELECT count(*) AS n FROM ${table}`)).n >= rows) throw new Error('stopped');
};

const codesOf = ({ notices }) => notices.splice(0).map(({ code }) => code);

async function expectEqual(from, to) {
  const copied = await to.open();
  const { settings: _, ...contents } = await contentsOf(from.opened);
  expect(await contentsOf(copied)).toMatchObject(contents);
  expect((await copied.verify()).problems).toEqual([]);
  return copied;
}

function resumingSuite(sourceUrl, targetUrl, blobs) {
  test('goes on where it stopped, and the result takes more work', async () => {
    const [from, to, location] = [await crawled(newStore(sourceUrl())), newStore(targetUrl()), blobs()];
    for (const stop of [stopAt('urls', 3), stopAt('contents', 1), stopAt('contents', 3), stopAt('attempts', 3)]) {
      await expect(copy(from, to, stop, location)).rejects.toThrow('stopped');
    }
    await expect(to.open()).rejects.toThrow('is an unfinished copy of');
    expect(codesOf(to)).not.toContain('copy-restarted');
    expect(await copy(from, to, undefined, location)).toMatchObject({ urls: 5, bodies: 5, archivedFiles: 0 });
    expect(to.notices[0].code).toBe('copy-resumed');
    expect(to.notices[1].message).toMatch(/: \d+%, \d+ of about \d+ rows, now in attempts\.$/);

    const copied = await expectEqual(from, to);
    const site = await startSite({ '/': page('New') }, { host: 2 });
    await copied.seed([site.url()]);
    await copied.work();
    expect((await collect(copied.feed())).map(({ cursor }) => Number(cursor))).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test('refuses another crawl, and starts over if the original has changed', async () => {
    const [from, to, location] = [await crawled(newStore(sourceUrl())), newStore(targetUrl()), blobs()];
    await expect(copy(from, to, stopAt('contents', 3), location)).rejects.toThrow('stopped');
    await expect(copy(await crawled(newStore()), to)).rejects.toThrow('holds an unfinished copy of another crawl');
    await from.opened.seed([from.site.url('/missing')]);
    await from.opened.work();
    expect(await copy(from, to, undefined, location)).toMatchObject({ urls: 6, bodies: 5 });
    expect(codesOf(to)).toContain('copy-restarted');
    await expectEqual(from, to);
  });
}

describeWith(['postgres'], 'a copy that was stopped', (servers) => {
  const plainUrl = () => servers.postgres.url;
  resumingSuite(() => null, plainUrl, temporaryFolder);
  describeOnCitus('from PostgreSQL, on Citus', (cluster) =>
    resumingSuite(
      plainUrl,
      () => cluster.url,
      () => 'db',
    ),
  );

  test("copies every row whatever a user's indexes, and fails where a policy would hide some", async () => {
    const [from, to, hidden] = [await crawled(newStore(plainUrl())), newStore(plainUrl()), newStore(plainUrl())];
    await servers.postgres.sql(`SET search_path = ${from.schema}; CREATE INDEX ON attempts (NULLIF(key, ''));
      DROP INDEX attempts_by_host; CREATE INDEX attempts_by_host ON attempts (host, (started_at / 60000));
      CREATE ROLE copier LOGIN IN ROLE pg_read_all_data; ALTER TABLE urls ENABLE ROW LEVEL SECURITY`);
    await copy(from, to);
    const attempts = ({ schema }) => servers.postgres.sql(`SELECT url FROM ${schema}.crawl_attempts ORDER BY 1`);
    expect(await attempts(to)).toBe(await attempts(from));
    const asCopier = { ...from, store: from.store.replace('postgres@', 'copier@') };
    await expect(copy(asCopier, hidden)).rejects.toThrow('row-level security');
  });

  test('of two at once, the later one finishes', async () => {
    const [from, to] = [await crawled(newStore()), newStore(plainUrl())];
    const later = [];
    const earlier = copy(from, to, async (tx) => {
      if (later.length > 0) return;
      later.push(copy(from, to));
      await until(() => tx.get('SELECT 1 FROM pg_locks WHERE NOT granted'));
    });
    await expect(earlier).rejects.toThrow('has taken over from this one');
    await later[0];
    await expectEqual(from, to);
  });
});
