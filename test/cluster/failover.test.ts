import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { CLUSTER_SETTINGS, startPatroni } from '../../scripts/servers/patroni.mjs';
import { describeIfInstalled } from '../support/servers.ts';
import { startCrawl } from './cluster.ts';
import { succeed } from './commands.ts';

const SLOW = { timeout: 300_000 };

/**
 * Leases run out before the others elect a leader, so a worker that is slow to reconnect may lose its hosts.
 * `atRisk` counts the pages that may then be fetched twice: those that were served and not known to be committed.
 */
async function loseLeader(patroni, { sites, committedAt }, lose) {
  const { leader, standby } = await patroni.waitUntilWhole();
  await lose(leader);
  const committed = new Set(committedAt.keys());
  const elected = await patroni.waitForLeader(patroni.members.filter((member) => member !== leader));
  expect(elected.leader.name, 'the synchronous standby takes over').toBe(standby.name);
  const atRisk = sites.requests.filter(({ url }) => !committed.has(url)).length;
  return { lost: leader, atRisk };
}

async function killLeader(patroni, crawl) {
  return (await loseLeader(patroni, crawl, (leader) => leader.kill())).atRisk;
}

async function freezeLeader(patroni, crawl) {
  const { lost, atRisk } = await loseLeader(patroni, crawl, (leader) => leader.freeze());
  await crawl.inFullSwing();
  // It wakes as a second primary, with the workers' last statements still in its sockets.
  await lost.thaw();
  await patroni.waitUntilWhole();
  return atRisk;
}

async function switchOver(patroni) {
  await patroni.switchover(await patroni.waitUntilWhole());
  await patroni.waitUntilWhole();
  return 0;
}

async function crawlThrough(fault) {
  const patroni = await startPatroni();
  onTestFinished(patroni.stop);
  const crawl = await startCrawl({ url: patroni.url, hosts: 6, delayMs: 250, workers: 2, ahead: 3 });
  const ends = await crawl.finish({ mostRepeats: await fault(patroni, crawl) });
  expect(ends.map(({ code }) => code)).toEqual([0, 0]);

  const lines = (await succeed(['feed', '--store', patroni.url])).trim().split('\n');
  const changes = lines.map((line) => JSON.parse(line)).map(({ change, url }) => `${change} ${url}`);
  const pages = Object.keys(crawl.sites.expected());
  expect(changes.sort()).toEqual(pages.map((url) => `added ${url}`).sort());
}

describeIfInstalled(['postgres', 'patroni', 'etcd'], 'two workers on Patroni survive', () => {
  const inFaultSuite = test.runIf(process.env.MODE === 'faults');
  test('a killed leader', SLOW, () => crawlThrough(killLeader));
  inFaultSuite('a frozen leader, which then wakes', SLOW, () => crawlThrough(freezeLeader));
  inFaultSuite('a switchover', SLOW, () => crawlThrough(switchOver));
});

test('the guide gives the settings that are tested', () => {
  const guide = readFileSync(new URL('../../docs/guides/failover.md', import.meta.url), 'utf8');
  expect(parse(/```yaml\n(.*?)```/s.exec(guide)[1]).bootstrap.dcs).toEqual(CLUSTER_SETTINGS);
});
