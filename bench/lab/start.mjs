import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { HOSTS_PER_SUBNET, hostAddress } from './addresses.mjs';

const SERVER = fileURLToPath(new URL('server.mjs', import.meta.url));
const DEFAULTS = { hosts: 1, pages: 1, sections: 10, latencyMs: 0, delayMs: 0, coding: 'gzip', refuseEvery: 0 };
const MAX_HOSTS_PER_PROCESS = 25_000;

/** Each host takes a file descriptor, and as many are left for connections. */
function hostsPerProcess() {
  const limit = Number(execFileSync('sh', ['-c', 'ulimit -Hn'])) || Number.POSITIVE_INFINITY;
  return Math.min(MAX_HOSTS_PER_PROCESS, Math.floor(limit / 2 / HOSTS_PER_SUBNET) * HOSTS_PER_SUBNET);
}

function selfSigned(folder, hosts) {
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const names = Array.from({ length: hosts }, (_, host) => `IP:${hostAddress(host)}`);
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=lab'.split(' ');
  execFileSync('openssl', [...request, '-addext', `subjectAltName=${names}`, '-keyout', key, '-out', cert], {
    stdio: 'pipe',
  });
  return { key, cert };
}

function startProcess(web, prefix) {
  const [command, ...args] = [...prefix, process.execPath, SERVER, JSON.stringify(web)];
  const child = spawn(command, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  async function message() {
    const first = await Promise.race([once(child, 'message'), exited.then(() => null)]);
    if (!first) throw new Error('the lab web stopped');
    return first[0];
  }
  return { child, exited, message };
}

/**
 * Starts a web of many hosts on loopback, and writes its seed file into `folder`. Beside DEFAULTS, `options` may have
 * `https`, and `folder` or `savedPages` for files to serve in place of generated pages.
 * `prefix` is a command to run the servers under.
 */
export async function startLab(options, folder, prefix = []) {
  const web = { ...DEFAULTS, ...options };
  if (web.https) web.tls = selfSigned(folder, web.hosts);
  const size = hostsPerProcess();
  const servers = Array.from({ length: Math.ceil(web.hosts / size) }, (_, index) =>
    startProcess({ ...web, first: index * size, end: Math.min(web.hosts, (index + 1) * size) }, prefix),
  );
  const messages = () => Promise.all(servers.map((server) => server.message()));
  const shares = await messages();
  const seeds = join(folder, 'seeds.txt');
  writeFileSync(seeds, shares.map((share) => `${share.seeds.join('\n')}\n`).join(''));

  return {
    web,
    seeds,
    expected: shares.reduce((sum, share) => sum + share.expected, 0),
    /** The referee's counts so far. `firstRequestAt` is of the first request since the previous report. */
    async report() {
      for (const { child } of servers) child.send('report');
      const reports = await messages();
      const total = (name) => reports.reduce((sum, { tally }) => sum + tally[name], 0);
      return {
        ...Object.fromEntries(Object.keys(reports[0].tally).map((name) => [name, total(name)])),
        pageTimes: reports.flatMap(({ pageTimes }) => pageTimes).sort((a, b) => a - b),
        firstRequestAt: Math.min(...reports.map(({ firstRequestAt }) => firstRequestAt ?? Number.POSITIVE_INFINITY)),
      };
    },
    async stop() {
      for (const { child } of servers) child.kill();
      await Promise.all(servers.map(({ exited }) => exited));
    },
  };
}
