import type pg from 'pg';
import { dial, hangUp, socketOf } from './dial.ts';
import { stateOf } from './errors.ts';
import type { Server, Target } from './target.ts';

const CHECK_EVERY_MS = 2500;
const TOO_MANY_CONNECTIONS = '53300';

const WORKING = `SELECT 1 FROM pg_stat_activity
  WHERE pid = $1 AND state NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client'`;

export interface Backend {
  target: Target;
  server: Server;
  pid: number;
}

/** Asks the server, over a new connection, whether it is still busy with our statement. */
async function isWorking({ target, server, pid }: Backend): Promise<boolean> {
  let client: pg.Client | undefined;
  try {
    client = await dial(target, server);
    socketOf(client).setTimeout(target.connectTimeoutMs, () => client && socketOf(client).destroy());
    return (await client.query(WORKING, [pid])).rowCount === 1;
  } catch (error) {
    return stateOf(error) === TOO_MANY_CONNECTIONS;
  } finally {
    if (client) hangUp(client);
  }
}

/**
 * Tells a long statement from a dead connection, which no time limit can. It cuts the connection once two checks
 * running find that no byte has moved and the server is not at work. The result ends the watch.
 */
export function watch(client: pg.Client, backend: Backend): () => void {
  const socket = socketOf(client);
  const progress = (): number => socket.bytesRead - socket.writableLength;
  let seen = socket.bytesRead;
  let strikes = 0;
  let ended = false;
  const timer = setTimeout(async () => {
    const alive = progress() !== seen || (await isWorking(backend)) || progress() !== seen;
    if (ended) return;
    seen = progress();
    strikes = alive ? 0 : strikes + 1;
    if (strikes < 2) timer.refresh();
    else socket.destroy(new Error('the connection went silent'));
  }, CHECK_EVERY_MS);
  return () => {
    ended = true;
    clearTimeout(timer);
  };
}
