import { codeOf, TreadlightError } from '../../../core/errors.ts';
import { Connection } from './connection.ts';
import { dial, hangUp, socketOf } from './dial.ts';
import { explainPostgresError, unavailable } from './errors.ts';
import { type Backend, lastRow, settingsScript } from './session.ts';
import type { Server, Target } from './target.ts';
import { quoteName } from './translate.ts';

/** Changes nothing, since it is not yet known whose session this is. */
const INSPECT = `SET LOCAL statement_timeout = 0;
  SELECT pg_backend_pid() AS pid, current_setting('server_version_num')::int AS version,
  current_setting('transaction_read_only') AS read_only, current_setting('server_encoding') AS encoding,
  EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') AS has_citus`;

/** A store that was made before the extension was added stays as it is. One that is yet to be made will be distributed. */
const IS_DISTRIBUTED = `SELECT FROM to_regclass($1) AS urls
  WHERE urls IS NULL OR EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = urls AND partmethod = 'h')`;

interface Session {
  pid: number;
  version: number;
  read_only: string;
  encoding: string;
  has_citus: boolean;
}

const READ_ONLY = 'it is read-only: a standby, or default_transaction_read_only is on';
const NO_ANSWER = 'it let us in and then gave no answer, as a pooler does when it has no server connection free';

async function startSession(target: Target, server: Server): Promise<Connection> {
  const client = await dial(target, server);
  const timer = setTimeout(() => socketOf(client).destroy(new Error(NO_ANSWER)), target.connectTimeoutMs);
  try {
    const session = lastRow<Session>(await client.query(INSPECT));
    if (session.read_only === 'on') throw unavailable(target.label, READ_ONLY);
    if (session.encoding !== 'UTF8' && session.encoding !== 'SQL_ASCII') {
      const remedy = 'Use a database made with "createdb -E UTF8 -T template0".';
      throw new TreadlightError('store-unusable', `${target.label} cannot hold all of Unicode. ${remedy}`);
    }
    // A pooler makes up the process id that it gives at login. No question reliably tells its mode.
    const pooled = session.pid !== (client as typeof client & { processID: number }).processID;
    const shared = target.poolMode ? target.poolMode === 'transaction' : pooled;
    const urls = `${quoteName(target.schema)}.urls`;
    const isDistributed = session.has_citus && (await client.query(IS_DISTRIBUTED, [urls])).rowCount === 1;
    const { pid, version } = session;
    const backend: Backend = { target, server, pid, version, pooled, shared, isDistributed };
    if (!shared) await client.query(settingsScript(backend, 'SESSION'));
    return new Connection(client, backend);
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
