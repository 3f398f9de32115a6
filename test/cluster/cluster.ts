import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { startServers } from '../../scripts/servers.mjs';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { urlSql } from '../../src/store/short-urls.ts';
import { expectWhole, seedFlags, start, succeed, until } from './commands.ts';
import { startRelay } from './relay.ts';
import { startSites } from './sites.ts';

const COMMITTED = `SELECT ${urlSql('u')} AS url FROM urls u WHERE content_hash IS NOT NULL`;

const GROUP = `cycle, outcome, coalesce(reason, '') AS reason`;
const COUNTED = `SELECT ${GROUP}, has_content, sum(latest) AS urls FROM counts
  GROUP BY 1, 2, 3, 4 HAVING sum(latest) <> 0 ORDER BY 1, 2, 3, 4`;
const ROWS = `SELECT ${GROUP}, (content_hash IS NOT NULL)::int AS has_content, count(*) AS urls FROM urls
  GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`;

/** Notes when each page is first seen to be committed. From then on nobody may ask for it again. */
function watchCommits(db) {
  const committedAt = new Map();
  let watching = true;
  const ended = (async () => {
    while (watching) {
      const rows = await db.all(COMMITTED).catch(() => []);
      for (const { url } of rows) if (!committedAt.has(url)) committedAt.set(url, performance.now());
      await sleep(200);
    }
  })();
  onTestFinished(async () => {
    watching = false;
    await ended;
    await db.close();
  });
  return committedAt;
}

/** A crawl on servers of its own. The other options are those of `startCrawl`. */
export async function startCluster({ s3 = false, standby = false, ...options }) {
  const servers = await startServers(['postgres', 'redis', ...(s3 ? ['s3'] : [])], {
    postgres: { settings: { fsync: 'off' } },
  });
  onTestFinished(servers.stop);
  const { postgres, redis, env } = servers;
  const replica = standby ? await postgres.startStandby() : null;
  const relay = await startRelay(postgres.port);
  onTestFinished(relay.stop);

  const url = replica?.failoverUrl ?? postgres.url;
  const workerUrl = replica?.failoverUrl ?? `postgres://postgres@127.0.0.1:${relay.port}/postgres`;
  const blobs = s3 ? `${servers.s3.url}/bodies` : 'db';
  const flags = ['--redis', redis.url, '--blobs', blobs];
  return { ...servers, replica, relay, ...(await startCrawl({ url, workerUrl, flags, env, ...options })) };
}

/** A crawl by worker processes in the database at `url`. It goes on until `finish()`, which judges it. */
export async function startCrawl({ url, workerUrl = url, flags = [], env = {}, ...size }) {
  const { hosts = 12, delayMs = 150, workers = 3, ahead = 8, singleLinks = false } = size;
  const sites = await startSites({ hosts, delayMs, ahead, singleLinks });
  onTestFinished(sites.stop);
  await succeed(['seed', '--store', url, ...flags, ...seedFlags(sites, delayMs)], env);
  const db = await openPostgres(url, { schema: 'treadlight', create: false });
  const committedAt = watchCommits(db);
  const running = [];

  function addWorker() {
    running.push(start(['work', '--store', workerUrl, '--until-done'], env));
    return running.at(-1);
  }

  async function hostsOf({ child }) {
    const sql = 'SELECT count(*) AS held FROM hosts WHERE owner IN (SELECT id FROM workers WHERE pid = ?)';
    return (await db.get(sql, [child.pid]).catch(() => null))?.held ?? 0;
  }

  /** Waits until every site is being crawled, and those pages are being committed. */
  async function inFullSwing() {
    const since = performance.now();
    await until(() => sites.allVisitedSince(since, 2));
    const latest = sites.requests.at(-1).url;
    await until(() => committedAt.has(latest));
  }

  /** `mostRepeats` bounds how many pages were fetched twice. */
  async function finish({ mostRepeats }) {
    await inFullSwing();
    sites.stopGrowing();
    const ends = await Promise.all(running.map(({ done }) => done));
    for (const [i, { code, stderr }] of ends.entries()) {
      if (running[i].child.signalCode !== 'SIGKILL') expect([0, 130], stderr).toContain(code);
    }
    expect(sites.offences).toEqual([]);
    await expectWhole(['--store', url], sites, env);
    const pages = Object.keys(sites.expected()).length;
    expect(await db.get('SELECT count(*) AS changes FROM changes')).toEqual({ changes: pages });
    expect(await db.all(COUNTED)).toEqual(await db.all(ROWS));
    expect(sites.requests.filter(({ url, at }) => at > committedAt.get(url))).toEqual([]);
    expect(sites.requests.length - pages).toBeLessThanOrEqual(mostRepeats);
    return ends;
  }

  for (let i = 0; i < workers; i++) addWorker();
  for (const worker of running) await until(() => hostsOf(worker));
  await inFullSwing();
  return { sites, workers: running, committedAt, addWorker, hostsOf, inFullSwing, finish };
}
