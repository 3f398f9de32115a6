import type { Socket } from 'node:net';
import pg from 'pg';
import { messageOf, TreadlightError } from '../../../core/errors.ts';
import { stateOf } from './errors.ts';
import type { Server, Target } from './target.ts';

const { INT8, NUMERIC } = pg.types.builtins;
const types = new pg.TypeOverrides();
for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);

export const socketOf = (client: pg.Client): Socket => client.connection.stream as Socket;

/** Ends the session, and does not wait for a server that may be gone. */
export function hangUp(client: pg.Client): void {
  client.end().catch(() => {});
  socketOf(client).destroySoon();
  socketOf(client).unref();
}

/**
 * pg binds the channel when it can, and otherwise goes on without. This closes the connection before any other kind of
 * login is answered. The result, called after the login, throws unless the server has proved itself.
 */
function requireChannelBinding(client: pg.Client, target: Target): () => void {
  const refusal = (): TreadlightError =>
    new TreadlightError(
      'store-unusable',
      `${target.label} cannot be used (it offers no channel binding, and channel_binding=require). ` +
        'That needs TLS and a scram-sha-256 password, and a pooler may not support it.',
    );
  const refuse = (): void => void socketOf(client).destroy(refusal());
  let proved = false;
  client.connection
    .on('authenticationCleartextPassword', refuse)
    .on('authenticationMD5Password', refuse)
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      if (!client.ssl || !mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
    })
    .on('authenticationSASLFinal', () => {
      proved = true;
    });
  return () => {
    if (!proved) throw refusal();
  };
}

async function dialOnce(target: Target, server: Server, ssl: Target['transports'][number]): Promise<pg.Client> {
  const client = new pg.Client({
    ...server,
    // pg hides the key of the object that it is given.
    ssl: ssl && { ...ssl },
    sslnegotiation: ssl && target.directTls ? 'direct' : 'postgres',
    enableChannelBinding: ssl !== false && target.channelBinding !== 'disable',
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
  const checkBinding = target.channelBinding === 'require' ? requireChannelBinding(client, target) : undefined;
  try {
    await client.connect();
    checkBinding?.();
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
    const refusedTransport = stateOf(error) === '28000' || /does not support SSL|^SSL required/.test(messageOf(error));
    if (second === undefined || !refusedTransport) throw error;
    return dialOnce(target, server, second).catch((next: unknown) => {
      throw stateOf(next) ? next : stateOf(error) ? error : next;
    });
  }
}
