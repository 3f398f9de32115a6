import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { postgresProgram, requireProgram } from './programs.mjs';
import { freePort, run, startThrowaway, unprivilegedUser, waitUntil } from './throwaway.mjs';

/** `bootstrap.dcs`, as docs/guides/failover.md gives it. 20 s is the least `ttl` that Patroni supports. */
export const CLUSTER_SETTINGS = {
  ttl: 20,
  loop_wait: 1,
  retry_timeout: 9,
  synchronous_mode: true,
  synchronous_mode_strict: true,
  postgresql: { use_pg_rewind: true, parameters: { max_connections: 200, wal_keep_size: '1GB' } },
};

const PASSWORD = 'throwaway';

// Patroni detaches PostgreSQL, which would outlive it. On SIGTERM this ends both as a crash would, even if they are
// frozen. Only the postmaster gets SIGQUIT instead of SIGKILL, so that it frees its shared memory.
const SUPERVISOR = `
env -i PATH="$PATH" HOME="$PWD" "$1" patroni.yml & patroni=$!
trap 'kill -s KILL $patroni' TERM
wait $patroni
if read -r postmaster < data/postmaster.pid; then
  kill -s STOP $postmaster; kill -s KILL $(pgrep -P $postmaster); kill -s QUIT $postmaster; kill -s CONT $postmaster
  for _ in $(seq 100); do [ -e data/postmaster.pid ] && sleep 0.1; done
fi
kill -s KILL 0`;

/** Null if the server is down, frozen or not ready. */
const getJson = (url) =>
  fetch(url, { signal: AbortSignal.timeout(5000) })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);

async function startEtcd() {
  const command = requireProgram('etcd');
  return startThrowaway({ name: 'etcd' }, async (directory) => {
    const [host, peer] = [`127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    const flags = {
      'data-dir': join(directory, 'data'),
      'listen-client-urls': `http://${host}`,
      'advertise-client-urls': `http://${host}`,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': true,
      'enable-v2': true,
    };
    return {
      command,
      args: Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      isReady: () => getJson(`http://${host}/health`),
      details: { host },
    };
  });
}

function memberConfig({ name, directory, etcd, address, api }) {
  return {
    scope: 'crawl',
    name,
    // Over etcd's version 3 API, Patroni 3.0.2 lets a leader that wakes overwrite its successor's key.
    etcd: { hosts: [etcd.host] },
    restapi: { listen: api, connect_address: api },
    bootstrap: {
      dcs: CLUSTER_SETTINGS,
      initdb: [{ encoding: 'UTF8' }, { locale: 'C.UTF-8' }, 'data-checksums', 'no-sync'],
    },
    postgresql: {
      listen: address,
      connect_address: address,
      data_dir: join(directory, 'data'),
      bin_dir: dirname(postgresProgram('postgres')),
      authentication: {
        superuser: { username: 'postgres', password: PASSWORD },
        replication: { username: 'replicator', password: PASSWORD },
      },
      pg_hba: ['host all all 127.0.0.1/32 scram-sha-256', 'host replication replicator 127.0.0.1/32 scram-sha-256'],
      basebackup: [{ checkpoint: 'fast' }, 'no-sync'],
      // Tests crash processes, never the machine, so nothing is gained by waiting for the disk.
      parameters: { fsync: 'off', unix_socket_directories: directory },
    },
    // A watchdog would reset the whole machine when a test freezes the leader.
    watchdog: { mode: 'off' },
  };
}

async function childrenOf(pid) {
  const { stdout } = await run('pgrep', ['-P', String(pid)]);
  return stdout.trim().split('\n').map(Number);
}

async function startMember(name, etcd) {
  const patroni = requireProgram('patroni');
  const [address, api] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const options = { name: 'patroni', user: await unprivilegedUser(), killSignal: 'TERM' };
  const member = await startThrowaway(options, (directory) => {
    // JSON is YAML.
    writeFileSync(
      join(directory, 'patroni.yml'),
      JSON.stringify(memberConfig({ name, directory, etcd, address, api })),
    );
    return {
      command: '/bin/sh',
      args: ['-c', SUPERVISOR, 'supervisor', patroni],
      isReady: () => sleep(200).then(() => getJson(`http://${api}/cluster`)),
      details: { name, address, api },
    };
  });

  /** The postmaster comes first, so that it starts no process that the signal would miss. */
  async function signal(name) {
    const postmaster = Number.parseInt(readFileSync(join(member.directory, 'data/postmaster.pid'), 'utf8'), 10);
    process.kill(postmaster, name);
    const others = [...(await childrenOf(postmaster)), ...(await childrenOf(member.pid))];
    for (const pid of others) {
      try {
        process.kill(pid, name);
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    }
  }

  return Object.assign(member, { freeze: () => signal('SIGSTOP'), thaw: () => signal('SIGCONT') });
}

/**
 * etcd and three Patroni members, with a database `crawl` that the ordinary role in `url` owns. `url` names them all.
 * A member has `kill()`, `restart()`, `freeze()` and `thaw()`, each of which acts on both Patroni and PostgreSQL.
 */
export async function startPatroni() {
  const etcd = await startEtcd();
  const starting = await Promise.allSettled(['pg1', 'pg2', 'pg3'].map((name) => startMember(name, etcd)));
  const members = starting.flatMap(({ value }) => value ?? []);
  const stop = async () => {
    await Promise.all([...members, etcd].map((server) => server.stop()));
  };

  /** Polls the REST APIs of `among` until one of them answers `path` with 200, and gives that member. */
  async function waitFor(path, among) {
    let found;
    await waitUntil(`${path} among ${among.map(({ name }) => name).join(', ')}`, async () => {
      const answers = await Promise.all(among.map(({ api }) => getJson(`http://${api}${path}`)));
      found = among.find((_, i) => answers[i]);
      return found ?? sleep(200);
    });
    return found;
  }

  /** Waits until one of `among` leads and another is its synchronous standby, so that commits go through. */
  async function waitForLeader(among = members) {
    const leader = await waitFor('/primary', among);
    const others = among.filter((member) => member !== leader);
    return { leader, standby: await waitFor('/synchronous', others) };
  }

  const sql = async ({ address }, ...statements) => {
    const args = ['-XAtq', '-v', 'ON_ERROR_STOP=1', ...statements.flatMap((text) => ['-c', text])];
    const url = `postgres://postgres:${PASSWORD}@${address}/postgres`;
    return (await run(postgresProgram('psql'), [...args, url])).stdout.trim();
  };

  /** Waits until every member but the leader streams from it. */
  async function waitUntilWhole() {
    let roles;
    const streaming =
      "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND application_name LIKE 'pg_'";
    // A leader that has just woken may still be named, and drops its clients as it steps down.
    const isWhole = async () => {
      roles = await waitForLeader();
      return (await sql(roles.leader, streaming).catch(() => null)) === '2';
    };
    await waitUntil('both standbys to stream', async () => (await isWhole()) || sleep(200));
    return roles;
  }

  /** Asks for what `patronictl switchover` does. Patroni may answer before it is done. */
  async function switchover({ leader, standby }) {
    const body = JSON.stringify({ leader: leader.name, candidate: standby.name });
    const response = await fetch(`http://${leader.api}/switchover`, { method: 'POST', body });
    const answer = await response.text();
    if (!response.ok && !answer.includes('status unknown')) throw new Error(`Patroni refused to switch: ${answer}`);
    await waitFor('/primary', [standby]);
  }

  try {
    const failure = starting.find(({ status }) => status === 'rejected');
    if (failure) throw failure.reason;
    const { leader } = await waitUntilWhole();
    await sql(leader, `CREATE ROLE crawler LOGIN PASSWORD '${PASSWORD}'`, 'CREATE DATABASE crawl OWNER crawler');
  } catch (error) {
    await stop();
    throw error;
  }
  const url = `postgres://crawler:${PASSWORD}@${members.map(({ address }) => address).join(',')}/crawl`;
  return { url, members, waitForLeader, waitUntilWhole, switchover, stop };
}
