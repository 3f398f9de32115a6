import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import type { Clock } from '../../model/clock.ts';
import { TreadlightError } from '../../model/errors.ts';
import { takingTurns } from '../../model/turns.ts';
import type { BulkStatement, Database, SqlValue, Transaction } from '../database.ts';
import { explainSqliteError, isBusy } from './errors.ts';
import { toSingleRow, toSqlite } from './translate.ts';

export const DATABASE_FILE = 'crawl.db';

const LONGEST_BUSY_WAIT_MS = 60_000;
const MAX_CACHED_STATEMENTS = 500;

export const hasSqliteStore = (folder: string): boolean => existsSync(join(folder, DATABASE_FILE));

/** Runs statements at once, on a connection that the caller has to itself. */
class Connection implements Transaction {
  readonly dialect = 'sqlite';
  readonly handle: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #singleRow = new WeakMap<object, { sql: string; fields: PropertyKey[] }>();

  constructor(handle: Sqlite.Database) {
    this.handle = handle;
  }

  prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= MAX_CACHED_STATEMENTS) this.#statements.clear();
      statement = this.handle.prepare(toSqlite(sql));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  async all<Result>(sql: string, parameters: readonly SqlValue[] = []): Promise<Result[]> {
    return this.prepare(sql).all(...parameters) as Result[];
  }

  async get<Result>(sql: string, parameters: readonly SqlValue[] = []): Promise<Result | undefined> {
    return (await this.all<Result>(sql, parameters))[0];
  }

  async run(sql: string, parameters: readonly SqlValue[] = []): Promise<number> {
    return this.prepare(sql).run(...parameters).changes;
  }

  async bulk<Row, Result = never>(bulk: BulkStatement<Row>, rows: readonly Row[]): Promise<Result[]> {
    const results: Result[] = [];
    if (rows.length === 0) return results;
    const single = this.#singleRow.get(bulk) ?? toSingleRow(bulk);
    this.#singleRow.set(bulk, single);
    const statement = this.prepare(single.sql);
    const { reader } = statement;
    const values = new Array<unknown>(single.fields.length);
    for (const row of rows) {
      for (let i = 0; i < values.length; i++) values[i] = row[single.fields[i] as keyof Row] ?? null;
      if (!reader) statement.run(...values);
      else for (const result of statement.all(...values)) results.push(result as Result);
    }
    return results;
  }

  async lock(): Promise<void> {}

  async script(sql: string): Promise<void> {
    this.handle.exec(sql);
  }
}

/** SQLite's own busy handler would block the event loop, so the wait is ours. */
async function whenFree<T>(folder: string, attempt: () => Promise<T>): Promise<T> {
  for (let waited = 0; ; ) {
    try {
      return await attempt();
    } catch (error) {
      if (!isBusy(error)) throw explainSqliteError(error, folder);
      if (waited > LONGEST_BUSY_WAIT_MS) {
        throw new TreadlightError(
          'store-unavailable',
          `Another process keeps ${folder} locked. Continue it or end it.`,
        );
      }
      const ms = 1 + Math.random() * Math.min(20, 2 + waited / 20);
      waited += ms;
      await pause(ms);
    }
  }
}

async function connect(folder: string, clock: Clock): Promise<Connection> {
  mkdirSync(folder, { recursive: true });
  const handle = new Sqlite(join(folder, DATABASE_FILE), { timeout: 0 });
  try {
    handle.function('now_ms', () => Math.floor(clock.now()));
    handle.pragma('journal_mode = WAL');
    handle.pragma('synchronous = FULL');
    handle.pragma('cache_size = -65536');
    handle.pragma('temp_store = MEMORY');
    // Commits rewrite the same index pages, so rare checkpoints copy far fewer of them.
    handle.pragma('wal_autocheckpoint = 32768');
    handle.pragma('journal_size_limit = 268435456');
    return new Connection(handle);
  } catch (error) {
    handle.close();
    throw error;
  }
}

/** Opens the database of a folder store, and creates both if they are missing. */
export async function openSqlite(folder: string, clock: Clock): Promise<Database> {
  const connection = await whenFree(folder, () => connect(folder, clock));
  const listeners = new Set<() => void>();
  const afterOthers = takingTurns();

  /** One connection serves everything, so calls take turns, and none sees another's open transaction. */
  const inTurn = <T>(work: () => Promise<T>): Promise<T> =>
    whenFree(folder, () =>
      afterOthers(() => {
        if (!connection.handle.open) throw new TreadlightError('closed', 'The crawl is closed. Open it again.');
        return work();
      }),
    );

  async function atomically<T>(begin: string, work: (tx: Transaction) => Promise<T>): Promise<T> {
    connection.prepare(begin).run();
    try {
      const result = await work(connection);
      connection.prepare('COMMIT').run();
      return result;
    } finally {
      if (connection.handle.inTransaction) connection.prepare('ROLLBACK').run();
    }
  }

  return {
    dialect: 'sqlite',
    label: folder,
    all: (sql, parameters) => inTurn(() => connection.all(sql, parameters)),
    get: (sql, parameters) => inTurn(() => connection.get(sql, parameters)),
    run: (sql, parameters) => inTurn(() => connection.run(sql, parameters)),
    bulk: async (statement, rows) =>
      rows.length === 0 ? [] : inTurn(() => atomically('BEGIN', (tx) => tx.bulk(statement, rows))),
    transaction: (work) => inTurn(() => atomically('BEGIN IMMEDIATE', work)),
    wake() {
      for (const listener of listeners) listener();
    },
    onWake(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close: () => afterOthers(() => void connection.handle.close()),
  };
}
