import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { postgresProgram } from './programs.mjs';
import { freePort, makeCertificate, run, startThrowaway, unprivilegedUser, waitUntil } from './throwaway.mjs';

/** Reads what `pg_ctl --wait` reads. */
async function isReady(data, pid) {
  const lines = (await readFile(join(data, 'postmaster.pid'), 'utf8').catch(() => '')).split('\n');
  return Number(lines[0]) === pid && lines[7]?.trim() === 'ready';
}

async function startServer({ tls = false, settings = {} }, program, argsFor) {
  const user = await unprivilegedUser();
  // SIGQUIT is what `pg_ctl stop -m immediate` sends.
  return startThrowaway({ name: 'postgres', user, killSignal: 'QUIT' }, async (directory) => {
    const data = join(directory, 'data');
    await run(postgresProgram(program), argsFor(data), { cwd: directory, ...user });
    const { caFile, keyFile } = tls ? await makeCertificate(directory, user) : {};
    const port = await freePort();
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    const all = {
      port,
      listen_addresses: '127.0.0.1',
      unix_socket_directories: '',
      max_connections: 200,
      ...(tls && { ssl: 'on', ssl_cert_file: caFile, ssl_key_file: keyFile }),
      ...settings,
    };
    /** Runs SQL through psql, and gives its bare output. */
    const sql = async (text, database = 'postgres') =>
      (await run(postgresProgram('psql'), ['-XAtq', '-c', text, url.replace(/postgres$/, database)])).stdout.trim();
    return {
      command: postgresProgram('postgres'),
      args: ['-D', data, ...Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])],
      isReady: ({ pid }) => isReady(data, pid),
      details: { url, port, caFile, sql },
    };
  });
}

async function startStandby(primary, options) {
  const argsFor = (data) => ['-D', data, '-d', primary.url, '--write-recovery-conf', '--checkpoint=fast', '--no-sync'];
  const standby = await startServer(options, 'pg_basebackup', argsFor);
  try {
    await primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
    await primary.sql('SELECT pg_reload_conf()');
    const inStep = async () => (await primary.sql('SELECT sync_state FROM pg_stat_replication')) === 'sync';
    await waitUntil('the standby to catch up', inStep);
  } catch (error) {
    await standby.stop();
    throw error;
  }
  return Object.assign(standby, {
    /** Names both servers, the primary first. */
    failoverUrl: `postgres://postgres@127.0.0.1:${primary.port},127.0.0.1:${standby.port}/postgres`,
    /** Resolves once it takes writes. Kill the primary first. */
    promote: () => standby.sql('SELECT pg_promote()'),
  });
}

/**
 * Options: `tls` (see the handle's `caFile`), and `settings` for the server, which is fully durable without them.
 * The handle's `startStandby()` adds a synchronous standby, which stops with it.
 */
export async function startPostgres(options = {}) {
  const locale = process.platform === 'linux' ? 'C.UTF-8' : 'en_US.UTF-8';
  const argsFor = (data) => ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale', locale, '-N'];
  const primary = await startServer(options, 'initdb', argsFor);
  const stops = [primary.stop];
  return Object.assign(primary, {
    async startStandby() {
      const standby = await startStandby(primary, options);
      stops.push(standby.stop);
      return standby;
    },
    async stop() {
      await Promise.all(stops.map((stop) => stop()));
    },
  });
}
