import type { Socket } from 'node:net';
import pg from 'pg';
import { messageOf } from '../../model/errors.ts';
import { stateOf } from './errors.ts';
import type { Server, Target } from './target.ts';

const { INT8, NUMERIC } = pg.types.builtins;
const types = new pg.TypeOverrides();
for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);

export const socketOf = (client: pg.Client): Socket => client.connection.stream as Socket;

/** Says goodbye, and does not wait for a server that may be gone. */
export function hangUp(client: pg.Client): void {
  client.end().catch(() => {});
  socketOf(client).destroySoon();
  socketOf(client).unref();
}

async function dialOnce(target: Target, server: Server, ssl: Target['transports'][number]): Promise<pg.Client> {
  const client = new pg.Client({
    ...server,
    // pg hides the key of the object that it is given.
    ssl: ssl && { ...ssl },
    types,
    user: target.user,
    password: () => target.password ?? '',
    database: target.database,
    options: target.options,
    application_name: target.applicationName,
    connectionTimeoutMillis: target.connectTimeoutMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  });
  // A failure also rejects the statement in flight, and ends the connection.
  client.on('error', () => {});
  try {
    await client.connect();
    return client;
  } catch (error) {
    socketOf(client).destroy();
    throw error;
  }
}

/** Connects to one server, with or without TLS as sslmode says. */
export async function dial(target: Target, server: Server): Promise<pg.Client> {
  const [first = false, second] = server.host.startsWith('/') ? [] : target.transports;
  try {
    return await dialOnce(target, server, first);
  } catch (error) {
    const refusedTransport = stateOf(error) === '28000' || messageOf(error).includes('does not support SSL');
    if (second === undefined || !refusedTransport) throw error;
    return dialOnce(target, server, second).catch((next: unknown) => {
      throw stateOf(next) ? next : stateOf(error) ? error : next;
    });
  }
}
