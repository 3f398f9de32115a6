import pg from 'pg';
import { codeOf } from '../../../core/errors.ts';
import { dial, hangUp, socketOf } from './dial.ts';
import { explainPostgresError, isFull, stateOf } from './errors.ts';
import { type Backend, lastRow } from './session.ts';

const CHECK_EVERY_MS = 2500;
const LONGEST_CHECK_MS = 30_000;
/** A pooler whose server has gone silent looks just like a full one, so the wait for it has a limit. */
const LONGEST_DOUBT_MS = 600_000;

const NOT_WAITING_FOR_US = "wait_event_type IS DISTINCT FROM 'Client'";
/** Citus reports its wait for a data node as a read from the client. */
const NOT_WRITING_TO_US = "wait_event IS DISTINCT FROM 'ClientWrite'";

/** Only the role that logged in may see what its other sessions do, and `SET role` hides them. */
const workingScript = (
  { pid, isDistributed }: Backend,
  text: string,
): string => `SET LOCAL statement_timeout = 0; SET LOCAL ROLE NONE;
  SELECT 1 FROM pg_stat_activity
  WHERE ${pid ? `pid = ${pid}` : `query = ${pg.escapeLiteral(text)}`}
    AND state NOT LIKE 'idle%' AND ${isDistributed ? NOT_WRITING_TO_US : NOT_WAITING_FOR_US}`;

type Finding = 'working' | 'lost' | 'unknown';

/** Asks the server, over a new connection, whether it is still busy with our statement. */
async function check(backend: Backend, text: string): Promise<Finding> {
  const { target, server, pooled } = backend;
  const connectTimeoutMs = Math.min(target.connectTimeoutMs, LONGEST_CHECK_MS);
  let client: pg.Client | undefined;
  let queued = false;
  try {
    client = await dial({ ...target, connectTimeoutMs }, server);
    const socket = socketOf(client).unref();
    socket.setTimeout(connectTimeoutMs, () => {
      // A full pooler lets a client in, and then keeps its statement waiting.
      queued = pooled;
      socket.destroy();
    });
    return lastRow(await client.query(workingScript(backend, text))) ? 'working' : 'lost';
  } catch (error) {
    // A server that refuses the question, as it does once a password has expired, is still there.
    const refused = stateOf(error) !== '' && codeOf(explainPostgresError(error, '')) !== 'store-unavailable';
    return queued || refused || isFull(error) ? 'unknown' : 'lost';
  } finally {
    if (client) hangUp(client);
  }
}

/**
 * Tells a long statement from a dead connection, which no time limit can. It closes the connection once two checks
 * in a row find that no byte has moved and the server is not at work. The result ends the watch.
 */
export function watch(client: pg.Client, backend: Backend, text: string): () => void {
  const socket = socketOf(client);
  const progress = (): number => socket.bytesRead - socket.writableLength;
  let seen = socket.bytesRead;
  let aliveAt = performance.now();
  let strikes = 0;
  let ended = false;
  const timer = setTimeout(async () => {
    const found = progress() === seen ? await check(backend, text) : 'working';
    if (ended) return;
    const alive = found === 'working' || progress() !== seen;
    seen = progress();
    if (alive) aliveAt = performance.now();
    strikes = alive || found === 'unknown' ? 0 : strikes + 1;
    if (strikes < 2 && performance.now() - aliveAt < LONGEST_DOUBT_MS) timer.refresh();
    else socket.destroy(new Error('the connection went silent'));
  }, CHECK_EVERY_MS);
  return () => {
    ended = true;
    clearTimeout(timer);
  };
}
