import { codeOf, TreadlightError } from '../../model/errors.ts';
import { Connection } from './connection.ts';
import { dial, hangUp, socketOf } from './dial.ts';
import { explainPostgresError, unavailable } from './errors.ts';
import type { Server, Target } from './target.ts';
import { quoteName } from './translate.ts';

const SESSION = {
  // Both are below the lease, or a frozen worker's locks would block its takeover.
  idle_in_transaction_session_timeout: '10s',
  tcp_user_timeout: '10s',
  tcp_keepalives_idle: '30',
  default_transaction_isolation: 'read committed',
  standard_conforming_strings: 'on',
  client_min_messages: 'error',
  // A crawl's tables grow faster than their statistics, and a scan that was cheap when it was planned is ruinous
  // a minute later. Every statement is written for an index, so plan each once, and only with indexes.
  plan_cache_mode: 'force_generic_plan',
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  enable_material: 'off',
  enable_memoize: 'off',
  random_page_cost: '1.1',
  max_parallel_workers_per_gather: '0',
  jit: 'off',
};

const START = `SELECT count(set_config(key, value, false)), pg_backend_pid() AS pid,
  current_setting('transaction_read_only') AS read_only, current_setting('server_encoding') AS encoding
  FROM json_each_text($1)`;

async function startSession(target: Target, server: Server): Promise<Connection> {
  const client = await dial(target, server);
  const timer = setTimeout(() => socketOf(client).destroy(new Error('timeout expired')), target.connectTimeoutMs);
  try {
    const settings = JSON.stringify({ ...SESSION, search_path: quoteName(target.schema) });
    const [session] = (await client.query(START, [settings])).rows;
    if (session.read_only === 'on') throw unavailable(target.label, 'it is read-only, as a standby is');
    if (session.encoding !== 'UTF8' && session.encoding !== 'SQL_ASCII') {
      const remedy = 'Use a database made with "createdb -E UTF8 -T template0".';
      throw new TreadlightError('store-unusable', `${target.label} cannot hold all of Unicode. ${remedy}`);
    }
    return new Connection(client, { target, server, pid: session.pid });
  } catch (error) {
    hangUp(client);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Gives a function that connects to whichever server takes writes, trying first the one that last did. */
export function followPrimary(target: Target): () => Promise<Connection> {
  let servers = target.servers;
  return async () => {
    const failures: unknown[] = [];
    for (const server of servers) {
      try {
        const connection = await startSession(target, server);
        servers = [server, ...servers.filter((other) => other !== server)];
        return connection;
      } catch (error) {
        failures.push(explainPostgresError(error, target.label));
      }
    }
    throw failures.find((error) => codeOf(error) !== 'store-unavailable') ?? failures[0];
  };
}
