#!/usr/bin/env node
// Crawls a small web on loopback with three workers on throwaway servers, and kills one of them on the way.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLab } from '../bench/lab/start.mjs';
import { startServers } from './servers.mjs';
import { COMMAND } from './setup/compile.mjs';

const WEB = { hosts: 30, pages: 50, delayMs: 200 };
const WORKERS = 3;

const cleanUps = [];
const say = (text) => console.log(`\n== ${text}`);

async function cleanUp() {
  while (cleanUps.length > 0) await cleanUps.pop()();
}

async function demo() {
  say('Starting PostgreSQL, Redis and SeaweedFS (S3) on loopback. SeaweedFS takes about 15 s.');
  const { postgres, redis, s3, env, stop } = await startServers();
  cleanUps.push(stop);
  const folder = mkdtempSync(join(tmpdir(), 'treadlight-cluster-demo-'));
  cleanUps.push(() => rmSync(folder, { recursive: true }));
  const lab = await startLab(WEB, folder);
  cleanUps.push(lab.stop);

  function start(args, stdio) {
    const all = [...args, '--store', postgres.url];
    console.log(`$ treadlight ${all.join(' ')}`);
    const child = spawn(process.execPath, [COMMAND, ...all], { stdio, env: { ...process.env, ...env } });
    cleanUps.push(() => child.kill('SIGKILL'));
    return { child, code: once(child, 'exit').then(([code]) => code) };
  }
  async function run(...args) {
    if ((await start(args, 'inherit').code) !== 0) throw new Error(`"${args[0]}" failed.`);
  }

  say(`Seeding ${WEB.hosts} sites of ${WEB.pages} pages. The store keeps the settings, so workers need none.`);
  const politeness = ['--delay', `${WEB.delayMs}ms`, '--allow-net', 'loopback', '--contact', 'demo@example.com'];
  await run('seed', '--seeds', lab.seeds, '--blobs', `${s3.url}/bodies`, '--redis', redis.url, ...politeness);

  say(`Starting ${WORKERS} workers.`);
  const [victim, ...survivors] = Array.from({ length: WORKERS }, () => start(['work', '--until-done'], 'ignore'));
  await sleep(7000);
  await run('status');

  say(`Killing the worker with process id ${victim.child.pid}. The others take its hosts over.`);
  victim.child.kill('SIGKILL');
  for (const { code } of survivors) if ((await code) !== 0) throw new Error('A worker failed.');
  await run('status');
  await run('verify');

  const query = 'SELECT url, status, title FROM crawled_pages LIMIT 3';
  say(`In SQL: ${query}`);
  console.log(await postgres.sql(`SET search_path = treadlight; ${query}`));

  const { pageTimes, firstRequestAt, ...counts } = await lab.report();
  say(`What the sites counted, of ${lab.expected} pages:`);
  console.table(counts);
  console.log('Repeats are the pages that the killed worker had fetched since its last commit.');
  if (counts.pages !== lab.expected || counts.overlaps + counts.tooSoon + counts.disallowed > 0) {
    throw new Error('The crawl was not whole, or not polite.');
  }
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => cleanUp().finally(() => process.exit(130)));
try {
  await demo();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await cleanUp();
}
