import { setTimeout as pause } from 'node:timers/promises';
import { codeOf } from '../../../core/errors.ts';
import { waitForDataNodes } from '../../citus.ts';
import type { Database, Transaction } from '../../database.ts';
import type { Connection } from './connection.ts';
import { isDeadlock, unavailable } from './errors.ts';
import { Pool } from './pool.ts';
import { followPrimary } from './primary.ts';
import { readTarget } from './target.ts';
import { quoteName } from './translate.ts';
import { WakeChannel } from './wake-channel.ts';

const POOL_SIZE = 6;
const MAX_DEADLOCKS = 10;

/** A lease is renewed by a statement like this. It has a connection of its own, so that it never queues. */
const HEARTBEAT = /^\s*UPDATE workers\b/;

const VACUUM = /^(VACUUM\b.*) (\w+)$/;

async function atomically<T>(connection: Connection, work: (tx: Transaction) => Promise<T>): Promise<T> {
  let result: T;
  try {
    await connection.begin();
    result = await work(connection);
  } catch (error) {
    await connection.script('ROLLBACK').catch(() => connection.close());
    throw error;
  }
  const { command } = await connection.send({ text: 'COMMIT' });
  if (command !== 'COMMIT') throw new Error('A transaction went on after a failed statement, and was rolled back.');
  return result;
}

async function createSchema(db: Database, schema: string): Promise<void> {
  // Looking first spares a user who was given a schema the right to create one.
  if (await db.get('SELECT 1 FROM pg_namespace WHERE nspname = ?', [schema])) return;
  await db.transaction(async (tx) => {
    await tx.lock('create-schema', 'exclusive');
    if (await tx.get('SELECT 1 FROM pg_namespace WHERE nspname = ?', [schema])) return;
    await tx.script(`CREATE SCHEMA ${quoteName(schema)}`);
  });
}

/** Connects to the primary among the URL's hosts. Without `create`, a missing schema looks like an empty one. */
export async function openPostgres(url: string, options: { schema: string; create: boolean }): Promise<Database> {
  const target = readTarget(url, options.schema);
  const connect = followPrimary(target);
  const shared = new Pool(connect, POOL_SIZE);
  const heartbeats = new Pool(connect, 1);
  const channel = new WakeChannel(target.schema, shared, connect);
  const poolFor = (sql: string): Pool => (HEARTBEAT.test(sql) ? heartbeats : shared);

  let isDistributed = false;
  let outages = 0;
  let outagesWaitedOut = 0;

  /** After an outage of Citus, a commit may have reached only some of the data nodes. */
  async function catchUp(connection: Connection): Promise<void> {
    const seen = outages;
    if (seen > outagesWaitedOut) await waitForDataNodes(connection);
    outagesWaitedOut = seen;
  }

  const retrying = <T>(pool: Pool, work: (connection: Connection) => Promise<T>): Promise<T> =>
    pool.use(async (connection) => {
      isDistributed = connection.isDistributed;
      if (pool === shared) await catchUp(connection);
      for (let tries = 1; ; tries++) {
        try {
          return await work(connection);
        } catch (error) {
          if (codeOf(error) === 'store-unavailable') outages++;
          if (!isDeadlock(error)) throw error;
          if (tries === MAX_DEADLOCKS) throw unavailable(target.label, 'a transaction keeps deadlocking', error);
          await pause(Math.random() * 20 * tries);
        }
      }
    });

  const single = <T>(pool: Pool, work: (tx: Transaction) => Promise<T>): Promise<T> =>
    retrying(pool, (connection) => (connection.shared ? atomically(connection, work) : work(connection)));

  const transaction = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> =>
    retrying(shared, (connection) => atomically(connection, work));

  const db: Database = {
    dialect: 'postgres',
    label: target.label,
    get isDistributed() {
      return isDistributed;
    },
    all: (sql, parameters) => single(poolFor(sql), (tx) => tx.all(sql, parameters)),
    get: (sql, parameters) => single(poolFor(sql), (tx) => tx.get(sql, parameters)),
    run(sql, parameters) {
      const [, command, table] = VACUUM.exec(sql) ?? [];
      if (command && table) return shared.use((connection) => connection.vacuum(command, table));
      return single(poolFor(sql), (tx) => tx.run(sql, parameters));
    },
    async bulk(statement, rows) {
      if (rows.length === 0) return [];
      // On Citus it becomes several statements.
      if (isDistributed) return transaction((tx) => tx.bulk(statement, rows));
      return single(shared, (tx) => tx.bulk(statement, rows));
    },
    transaction,
    wake: () => channel.wake(),
    onWake: (listener) => channel.onWake(listener),
    async close() {
      await channel.close();
      await Promise.all([shared.close(), heartbeats.close()]);
    },
  };
  try {
    await (options.create ? createSchema(db, target.schema) : retrying(shared, async () => {}));
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
