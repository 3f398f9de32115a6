import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import type { Clock } from '../../../core/clock.ts';
import { TreadlightError } from '../../../core/errors.ts';
import { createMutex } from '../../../core/mutex.ts';
import type { BulkStatement, Database, SqlValue, Transaction } from '../../database.ts';
import type { Handle, Statement } from './binding.ts';
import { PreparedBulk } from './bulk.ts';
import { cannotWrite, explainSqliteError, isBusy } from './errors.ts';
import { type OpenFile, openFile, sizeCache } from './open-file.ts';
import { freeBytes, keepReserve, sizeOf } from './reserve.ts';
import { toSqlite } from './translate.ts';

export const DATABASE_FILE = 'crawl.db';

const LONGEST_BUSY_WAIT_MS = 60_000;
const MAX_CACHED_STATEMENTS = 500;
const BACKUP_PAGES_PER_STEP = 1000;
const DATABASE_BYTES = 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size';

export const hasSqliteStore = (folder: string): boolean => existsSync(join(folder, DATABASE_FILE));

const changedMeanwhile = (folder: string): TreadlightError =>
  new TreadlightError('store-unavailable', `Another process wrote to ${folder} while it was read. Run this again.`);

/** Runs statements at once, on a connection that the caller has to itself. */
class Connection implements Transaction {
  readonly dialect = 'sqlite';
  readonly isDistributed = false;
  readonly file: OpenFile;
  readonly handle: Handle;
  readonly #statements = new Map<string, Statement>();
  readonly #bulks = new WeakMap<object, unknown>();

  constructor(file: OpenFile, clock: Clock) {
    this.file = file;
    this.handle = file.handle;
    this.handle.function('now_ms', () => Math.floor(clock.now()));
  }

  prepare(sql: string): Statement {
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
    if (rows.length === 0) return [];
    let prepared = this.#bulks.get(bulk) as PreparedBulk<Row> | undefined;
    if (!prepared) {
      prepared = new PreparedBulk(bulk, (sql) => this.handle.prepare(toSqlite(sql)));
      this.#bulks.set(bulk, prepared);
    }
    return prepared.run(rows) as Result[];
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

export interface SqliteOptions {
  /** Hold back some disk space, for `archive` to work in when the disk is full. */
  reserve?: boolean;
  /** Transactions write only temporary tables, which go to disk and need no lock. These hide tables of the same name. */
  temporaryOnly?: boolean;
  /** A database file to read in place of the folder's own. Writes to it are refused. */
  standIn?: string | undefined;
}

/** Opens the database of a folder store, and creates both if they are missing. */
export async function openSqlite(folder: string, clock: Clock, options: SqliteOptions = {}): Promise<Database> {
  const path = options.standIn ?? join(folder, DATABASE_FILE);
  function connect(): Connection {
    const file = openFile(path);
    if (options.temporaryOnly) file.handle.pragma('temp_store = FILE');
    else if (options.standIn) file.handle.pragma('query_only = ON');
    return new Connection(file, clock);
  }
  let connection = await whenFree(folder, async () => {
    mkdirSync(folder, { recursive: true });
    return connect();
  });
  const listeners = new Set<() => void>();
  const afterOthers = createMutex();
  let isClosed = false;
  let hasWritten = false;

  function reconnect(): void {
    // Connections of one process share their view of the log, so the old one must go first.
    connection.handle.close();
    connection = connect();
  }

  /** A store that could only be read is opened again when it has changed, and when `work` needs to write. */
  async function onCurrentFile<T>(work: () => Promise<T>): Promise<T> {
    if (!connection.handle.open) reconnect();
    if (connection.file.refusal === undefined) return work();
    const isInTransaction = connection.handle.inTransaction;
    const [attempt] = await Promise.allSettled([work()]);
    const isRefused = attempt.status === 'rejected' && cannotWrite(attempt.reason);
    if (!isRefused && !connection.file.isStale()) {
      if (attempt.status === 'rejected') throw attempt.reason;
      return attempt.value;
    }
    if (isInTransaction) throw changedMeanwhile(folder);
    reconnect();
    if (isRefused && connection.file.refusal !== undefined) throw connection.file.refusal;
    return onCurrentFile(work);
  }

  /** One connection serves everything, so calls run one at a time, and none sees another's open transaction. */
  const exclusively = <T>(work: () => Promise<T>): Promise<T> =>
    whenFree(folder, () =>
      afterOthers(() => {
        if (isClosed) throw new TreadlightError('closed', 'The crawl is closed. Open it again.');
        return onCurrentFile(work);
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

  const databaseBytes = (): number => connection.prepare(DATABASE_BYTES).pluck().get() as number;

  /** Empties a log that is larger than the free space. A checkpoint that does not fit would only use up the rest. */
  function relieveDisk(): void {
    const free = freeBytes(folder);
    if (sizeOf(`${path}-wal`) <= free || databaseBytes() - sizeOf(path) > free) return;
    connection.prepare('PRAGMA wal_checkpoint(TRUNCATE)').get();
  }

  async function transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    if (options.temporaryOnly) return atomically('BEGIN', work);
    sizeCache(connection.handle, databaseBytes());
    if (!options.reserve || connection.file.refusal !== undefined) return atomically('BEGIN IMMEDIATE', work);
    relieveDisk();
    return atomically('BEGIN IMMEDIATE', async (tx) => {
      const result = await work(tx);
      hasWritten = true;
      // Before the commit, so that the log never holds more than the reserve makes room for.
      keepReserve(folder, sizeOf(path), databaseBytes());
      return result;
    });
  }

  function close(): void {
    isClosed = true;
    connection.handle.close();
    if (hasWritten && !existsSync(`${path}-wal`)) keepReserve(folder, sizeOf(path), sizeOf(path), true);
  }

  return {
    dialect: 'sqlite',
    isDistributed: false,
    label: folder,
    all: (sql, parameters) => exclusively(() => connection.all(sql, parameters)),
    get: (sql, parameters) => exclusively(() => connection.get(sql, parameters)),
    run: (sql, parameters) => exclusively(() => connection.run(sql, parameters)),
    bulk: async (statement, rows) =>
      rows.length === 0 ? [] : exclusively(() => atomically('BEGIN', (tx) => tx.bulk(statement, rows))),
    transaction: (work) => exclusively(() => transaction(work)),
    wake() {
      for (const listener of listeners) listener();
    },
    onWake(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close: () => afterOthers(close),
  };
}

/** Copies a store's database as it is at one moment, a little at a time, and holds up no writer. */
export async function snapshotSqlite(folder: string, to: string, signal: AbortSignal): Promise<void> {
  const { handle, isStale } = await whenFree(folder, async () => openFile(join(folder, DATABASE_FILE)));
  try {
    // Without a read in progress, every commit by a worker would make SQLite start over.
    await whenFree(folder, async () => handle.exec('SAVEPOINT snapshot; SELECT 1 FROM crawl'));
    await handle.backup(to, {
      progress() {
        signal.throwIfAborted();
        return BACKUP_PAGES_PER_STEP;
      },
    });
    if (isStale()) throw changedMeanwhile(folder);
  } finally {
    handle.close();
  }
}
