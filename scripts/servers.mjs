#!/usr/bin/env node
// Throwaway PostgreSQL, Citus, PgBouncer, Redis and S3 servers on loopback, for tests, benchmarks and demos.
// Each handle has `url`, `port`, `pid`, `kill()`, `restart()` and `stop()`; see servers/ for what each kind adds.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { startCitus } from './servers/citus.mjs';
import { startPgbouncer } from './servers/pgbouncer.mjs';
import { startPostgres } from './servers/postgres.mjs';
import { CLUSTER_KINDS, missingServers, postgresProgram, SERVER_KINDS } from './servers/programs.mjs';
import { startRedis } from './servers/redis.mjs';
import { openBucket, startS3 } from './servers/s3.mjs';

export { missingServers, openBucket, postgresProgram, startCitus, startPgbouncer, startPostgres, startRedis, startS3 };

const STARTERS = {
  postgres: startPostgres,
  citus: startCitus,
  pgbouncer: startPgbouncer,
  redis: startRedis,
  s3: startS3,
};

const USAGE = `Usage: node scripts/servers.mjs [postgres] [citus] [pgbouncer] [redis] [s3] [-- COMMAND...]

Starts the servers named, or postgres, redis and s3, and removes them afterwards. With a command, runs it with
POSTGRES_URL, CITUS_URL, PGBOUNCER_URL, REDIS_URL, S3_URL and the AWS variables set. Without one, prints those and waits for Ctrl-C.`;

/** Starts several kinds at once, or none if one fails. Gives a handle for each kind, `env` and `stop()`. */
export async function startServers(kinds = CLUSTER_KINDS, options = {}) {
  const missing = missingServers(kinds);
  if (missing.length > 0) throw new Error(missing.join('\n'));
  const servers = {};
  const env = {};
  const stop = async () => {
    await Promise.all(Object.values(servers).map((server) => server.stop()));
  };
  const starting = {};
  const launch = async (kind) => {
    const behind = kind === 'pgbouncer' && { postgres: await start('postgres') };
    servers[kind] = await STARTERS[kind]({ ...options[kind], ...behind });
    Object.assign(env, { [`${kind.toUpperCase()}_URL`]: servers[kind].url }, servers[kind].env);
    return servers[kind];
  };
  const start = (kind) => (starting[kind] ??= launch(kind));
  const results = await Promise.allSettled(kinds.map(start));
  const failure = results.find((result) => result.status === 'rejected');
  if (!failure) return { ...servers, env, stop };
  await stop();
  throw failure.reason;
}

async function runWith(env, [program, ...args]) {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  // The terminal sends Ctrl-C to the command as well, and the servers must outlast it.
  process.on('SIGINT', () => {});
  process.on('SIGTERM', () => child.kill());
  const [code] = await once(child, 'exit');
  return code ?? 1;
}

async function printAndWait(env) {
  const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  for (const [name, value] of Object.entries(env)) console.log(`export ${name}=${value}`);
  console.error('Ready. Ctrl-C stops the servers and removes their data.');
  await interrupted;
  return 0;
}

async function main(argv) {
  const split = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const [kinds, command] = [argv.slice(0, split), argv.slice(split + 1)];
  if (kinds.some((kind) => !SERVER_KINDS.includes(kind))) {
    console.error(USAGE);
    return kinds.includes('--help') ? 0 : 2;
  }
  const servers = await startServers(kinds.length > 0 ? kinds : CLUSTER_KINDS);
  try {
    return await (command.length > 0 ? runWith(servers.env, command) : printAndWait(servers.env));
  } finally {
    await servers.stop();
  }
}

const [, script = '', ...argv] = process.argv;
if (existsSync(script) && realpathSync(script) === fileURLToPath(import.meta.url)) {
  process.exitCode = await main(argv).catch((error) => {
    console.error(error.message);
    return 1;
  });
}
