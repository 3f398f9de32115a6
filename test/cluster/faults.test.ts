import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { describeIfInstalled } from '../support/servers.ts';
import { startCluster } from './cluster.ts';
import { until } from './commands.ts';

const SLOW = { timeout: 240_000 };

/** Pages that were served and are not yet known to be committed. Only these may be fetched again. */
const uncommitted = ({ sites, committedAt }) => sites.requests.filter(({ url }) => !committedAt.has(url)).length;

async function expectNoFetchingFor20s({ sites }) {
  await sleep(10_000);
  const served = sites.requests.length;
  await sleep(10_000);
  expect(sites.requests.length, 'workers stop fetching').toBe(served);
}

/** Each fault resolves to how many pages it may cause to be fetched twice. */
async function killWorker(cluster) {
  const { child, done } = cluster.workers[0];
  child.kill('SIGKILL');
  await done;
  return uncommitted(cluster);
}

async function terminateWorker(cluster) {
  const worker = cluster.workers[1];
  worker.child.kill('SIGTERM');
  await worker.done;
  expect(await cluster.hostsOf(worker)).toBe(0);
  return 0;
}

async function freezeWorker(cluster) {
  const worker = cluster.workers[0];
  worker.child.kill('SIGSTOP');
  const frozenAt = performance.now();
  await sleep(1000);
  const lost = uncommitted(cluster);
  await until(() => cluster.sites.allVisitedSince(frozenAt + 1000));
  expect(await cluster.hostsOf(worker)).toBe(0);
  worker.child.kill('SIGCONT');
  await until(() => cluster.hostsOf(worker)).catch(async (cause) => {
    worker.child.kill('SIGKILL');
    const { code, stderr } = await worker.done;
    throw new Error(`The continued worker got no host. Its exit code is ${code}, and it wrote:\n${stderr}`, { cause });
  });
  return lost;
}

async function restartPostgres(cluster) {
  await cluster.postgres.restart();
  return 0;
}

async function stopPostgres(cluster) {
  await cluster.postgres.kill();
  await expectNoFetchingFor20s(cluster);
  await cluster.postgres.restart();
  return 0;
}

async function silenceNetwork(cluster) {
  cluster.relay.silence();
  await sleep(5000);
  return uncommitted(cluster);
}

async function promoteStandby(cluster) {
  await cluster.postgres.kill();
  await cluster.replica.promote();
  return 0;
}

async function cutCommits(cluster) {
  // Only a commit that stores pages has this word among its values.
  for (const applied of [true, false, true]) await cluster.relay.cutCommit('added', applied);
  return 0;
}

async function loseRedis(cluster) {
  await cluster.redis.kill();
  await cluster.inFullSwing();
  await cluster.redis.restart();
  return 0;
}

async function emptyRedis(cluster) {
  const redis = new Redis(cluster.redis.url);
  await redis.flushall();
  redis.disconnect();
  return 0;
}

async function stopS3(cluster) {
  await cluster.s3.kill();
  await expectNoFetchingFor20s(cluster);
  await cluster.s3.restart();
  return 0;
}

describeIfInstalled(['postgres', 'redis', 's3'], 'three workers survive, in one crawl,', () => {
  test.for([
    [
      'cut commits, the loss of Redis, a kill, a database crash and a SIGTERM',
      [cutCommits, loseRedis, killWorker, restartPostgres, terminateWorker],
      {},
    ],
    [
      'an emptied Redis, a frozen worker, silent connections, and long outages of the database and S3',
      [emptyRedis, freezeWorker, silenceNetwork, stopPostgres, stopS3],
      { s3: true },
    ],
    ['the promotion of a synchronous standby', [promoteStandby], { standby: true }],
  ])('%s', SLOW, async ([, faults, options]) => {
    const cluster = await startCluster(options);
    let mostRepeats = 0;
    for (const fault of faults) {
      mostRepeats += await fault(cluster);
      await cluster.inFullSwing();
    }
    await cluster.finish({ mostRepeats });
  });
});

describe.runIf(process.env.MODE === 'faults')('npm run test:faults', () => {
  describeIfInstalled(['postgres', 'redis', 's3'], 'three workers survive', () => {
    test.for([
      ['SIGKILL of a worker', killWorker, {}],
      ['SIGTERM of a worker', terminateWorker, {}],
      ['SIGSTOP of a worker past its lease', freezeWorker, {}],
      ['an immediate restart of PostgreSQL', restartPostgres, {}],
      ['PostgreSQL stopped for 20 s', stopPostgres, {}],
      ['connections that go silent', silenceNetwork, {}],
      ['the promotion of a synchronous standby', promoteStandby, { standby: true }],
      ['connections cut during commits', cutCommits, {}],
      ['Redis killed, and started empty', loseRedis, {}],
      ['Redis emptied', emptyRedis, {}],
      ['S3 stopped for 20 s', stopS3, { s3: true }],
    ])('%s', SLOW, async ([, fault, options]) => {
      const cluster = await startCluster(options);
      const ends = await cluster.finish({ mostRepeats: await fault(cluster) });
      const warnings = fault === loseRedis || fault === emptyRedis ? 1 : 0;
      for (const { stderr } of ends) expect(stderr.match(/^.*redis.*$/gim) ?? []).toHaveLength(warnings);
    });

    test('a newcomer, which has half its share of 200 hosts within 30 s', SLOW, async () => {
      const cluster = await startCluster({ hosts: 200, delayMs: 1000, workers: 2, ahead: 3 });
      const newcomer = cluster.addWorker();
      await until(async () => (await cluster.hostsOf(newcomer)) >= 200 / 3 / 2, 30_000);
      await cluster.finish({ mostRepeats: 0 });
    });
  });
});
