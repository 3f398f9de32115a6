import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { describeIfInstalled } from '../support/servers.ts';
import { startFaultyCitus } from './citus-cluster.ts';
import { startCrawl } from './cluster.ts';
import { start, until } from './commands.ts';

const SLOW = { timeout: 400_000 };
// Only a row of the inbox holds a link as JSON: its key, and then its short URL.
const SENDS_A_LINK = '","P:';
const NUMBERS_THE_FEED = 'UPDATE treadlight.changes_';

/** `feed --follow`, with the changes that it has printed so far. */
function followFeed(url) {
  const { child, done } = start(['feed', '--follow', '--store', url]);
  let printed = '';
  child.stdout.on('data', (bytes) => {
    printed += bytes;
  });
  const changes = () => printed.split('\n').slice(0, -1).map(JSON.parse);
  return { child, done, changes };
}

async function expectEachPageOnce({ child, done, changes }, pages) {
  const hasAll = () => child.exitCode !== null || changes().length >= pages.length;
  await until(hasAll).catch(() => {});
  child.kill('SIGTERM');
  const { code, stderr } = await done;
  expect(code, stderr).toBe(0);
  const added = changes().map(({ change, url }) => `${change} ${url}`);
  expect(added.sort()).toEqual(pages.map((url) => `added ${url}`).sort());
}

/** Each fault resolves to how many pages it may cause to be fetched twice. */
const crashNode = (downMs) => async (citus) => {
  await citus.nodes[1].kill();
  await sleep(downMs);
  await citus.nodes[1].restart();
  await citus.recover();
  return 0;
};

async function crashCoordinator(citus) {
  await citus.restart();
  await citus.recover();
  return 0;
}

async function addNodeAndRebalance(citus) {
  const { port } = await citus.addNode();
  await citus.sql('SELECT rebalance_table_shards()');
  const shards = `SELECT count(*) FROM citus_shards WHERE nodeport = ${port} AND table_name = 'treadlight.urls'::regclass`;
  expect(Number(await citus.sql(shards))).toBeGreaterThan(0);
  return 0;
}

async function staysInDoubt(citus, { workers }, ms) {
  await sleep(ms);
  expect(await citus.inDoubt()).toBeGreaterThan(0);
  expect(
    workers.filter(({ child }) => child.exitCode !== null),
    'no worker ends',
  ).toEqual([]);
  await citus.recover();
}

const doubtCommitThat = (mark) => async (citus, crawl) => {
  await citus.crashInCommit(mark);
  await staysInDoubt(citus, crawl, 2000);
  return 0;
};

/** Processes that start afterwards have seen no error, so only Citus can tell them that a commit is missing. */
const doubtCommitAndStartAnew = (mark) => async (citus, crawl, feeds) => {
  await citus.crashInCommit(mark);
  for (const { child } of crawl.workers) child.kill('SIGKILL');
  const atRisk = crawl.sites.requests.filter(({ url }) => !crawl.committedAt.has(url)).length;
  crawl.addWorker();
  crawl.addWorker();
  feeds.push(followFeed(citus.crawlerUrl));
  await staysInDoubt(citus, crawl, 10_000);
  return atRisk;
};

async function crawlThrough(faults, web) {
  const citus = await startFaultyCitus({ shards: 4 });
  onTestFinished(citus.stop);
  const crawl = await startCrawl({ url: citus.crawlerUrl, hosts: 8, delayMs: 300, workers: 2, ahead: 3, ...web });
  const feeds = [followFeed(citus.crawlerUrl)];
  await until(() => feeds[0].changes().length > 0);
  let mostRepeats = 0;
  for (const fault of faults) {
    mostRepeats += await fault(citus, crawl, feeds);
    await crawl.inFullSwing();
  }
  const ends = await crawl.finish({ mostRepeats });
  expect(ends.slice(-2).map(({ code }) => code)).toEqual([0, 0]);
  for (const feed of feeds) await expectEachPageOnce(feed, Object.keys(crawl.sites.expected()));
}

describeIfInstalled(['citus'], 'two workers on Citus survive', () => {
  const singleLinks = { singleLinks: true };
  test('a commit in doubt, a crashed data node and a rebalance, with one link to each page', SLOW, () =>
    crawlThrough([doubtCommitThat(SENDS_A_LINK), crashNode(1000), addNodeAndRebalance], singleLinks),
  );

  test.runIf(process.env.MODE === 'faults').for([
    ['a data node that is down for 20 s, and a rebalance', [crashNode(20_000), addNodeAndRebalance], {}],
    ['a crash of the coordinator', [crashCoordinator], singleLinks],
    ["the feed's cursors in doubt", [doubtCommitThat(NUMBERS_THE_FEED)], singleLinks],
    ['links in doubt while all processes are new', [doubtCommitAndStartAnew(SENDS_A_LINK)], singleLinks],
    ['cursors in doubt while all processes are new', [doubtCommitAndStartAnew(NUMBERS_THE_FEED)], singleLinks],
  ])('%s', SLOW, ([, faults, web]) => crawlThrough(faults, web));
});
