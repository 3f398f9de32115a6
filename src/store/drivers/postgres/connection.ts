import { createHash } from 'node:crypto';
import type pg from 'pg';
import { codeOf, TreadlightError } from '../../../core/errors.ts';
import { createMutex } from '../../../core/mutex.ts';
import type { BulkStatement, SqlValue, Transaction } from '../../database.ts';
import { bulkOnCitus, toCitus } from './citus.ts';
import { hangUp, socketOf } from './dial.ts';
import { explainPostgresError, unavailable } from './errors.ts';
import { type Backend, lastRow, settingsScript } from './session.ts';
import { arraysOf, quoteName, toArrayStatement, toPostgres } from './translate.ts';
import { rowsOf, storable } from './values.ts';
import { watch } from './watchdog.ts';

/** Each plan takes memory on the server, so statements past these are planned each time. */
const MAX_PREPARED = 200;

const SLOW_MS = 50;
const LEAST_PLAN_AGE_MS = 2000;

const LOCK = { shared: 'SELECT pg_advisory_xact_lock_shared(?)', exclusive: 'SELECT pg_advisory_xact_lock(?)' };

const arrayStatements = new WeakMap<object, string>();

/** One session with the primary. */
export class Connection implements Transaction {
  readonly dialect = 'postgres';
  readonly client: pg.Client;
  readonly #backend: Backend;
  readonly #prepared = new Map<string, { name: string; text: string }>();
  readonly #inTurn = createMutex();
  #failure: unknown;
  #unfinishedCommit: string | undefined;
  #plannedAt = performance.now();

  constructor(client: pg.Client, backend: Backend) {
    this.client = client;
    this.#backend = backend;
    client.on('error', (error) => {
      this.#failure ??= unavailable(backend.target.label, error.message, error);
      socketOf(client).destroy();
    });
    // Citus only warns when a data node has failed halfway through a commit.
    client.on('notice', ({ message }) => {
      if (message?.includes('failed to commit')) this.#unfinishedCommit = message;
    });
  }

  get isDistributed(): boolean {
    return this.#backend.isDistributed;
  }

  get usable(): boolean {
    return this.#failure === undefined;
  }

  /** If so, statements must be inside a transaction, which is all that has our settings. */
  get shared(): boolean {
    return this.#backend.shared;
  }

  async begin(): Promise<void> {
    if (!this.shared) return this.script('BEGIN');
    const settings = settingsScript(this.#backend, 'LOCAL');
    const text = `BEGIN ISOLATION LEVEL READ COMMITTED; ${settings}; SELECT pg_backend_pid() AS pid`;
    this.#backend.pid = 0;
    this.#backend.pid = lastRow<{ pid: number }>(await this.send({ text })).pid;
  }

  close(): void {
    this.#failure ??= new TreadlightError('closed', 'The crawl is closed. Open it again.');
    hangUp(this.client);
  }

  async #sendNow(query: pg.QueryConfig): Promise<pg.QueryResult> {
    if (!this.usable) throw this.#failure;
    const endWatch = watch(this.client, this.#backend, query.text);
    try {
      const result = await this.client.query(query);
      if (this.#unfinishedCommit) throw unavailable(this.#backend.target.label, this.#unfinishedCommit);
      return result;
    } catch (cause) {
      const error = explainPostgresError(cause, this.#backend.target.label);
      if (codeOf(error) === 'store-unavailable' || (cause as pg.DatabaseError).severity === 'FATAL') {
        this.#failure ??= error;
      }
      throw error;
    } finally {
      endWatch();
    }
  }

  /** Statements run one at a time, as they do on SQLite. */
  send(query: pg.QueryConfig): Promise<pg.QueryResult> {
    return this.#inTurn(() => this.#sendNow(query));
  }

  readonly #sendPrepared = (query: pg.QueryConfig): Promise<pg.QueryResult> =>
    this.send(this.shared ? { text: query.text } : query);

  async #execute(sql: string, translate: (sql: string) => string, values: SqlValue[]): Promise<pg.QueryResult> {
    if (this.isDistributed) return this.send({ text: await toCitus(this.#sendPrepared, sql), values });
    let statement = this.#prepared.get(sql);
    if (!statement) {
      if (this.shared || this.#prepared.size >= MAX_PREPARED) return this.send({ text: translate(sql), values });
      statement = { name: `s${this.#prepared.size}`, text: translate(sql) };
      this.#prepared.set(sql, statement);
    }
    const sentAt = performance.now();
    const result = await this.send({ ...statement, values });
    // A plan made when a table had a row or two may read all of it. Planning again goes by its present size.
    const now = performance.now();
    if (now - sentAt > SLOW_MS && now - this.#plannedAt > LEAST_PLAN_AGE_MS) {
      this.#plannedAt = now;
      // The statement has succeeded, whatever becomes of this.
      await this.script('DISCARD PLANS').catch(() => {});
    }
    return result;
  }

  async all<Result>(sql: string, parameters: readonly SqlValue[] = []): Promise<Result[]> {
    return rowsOf(await this.#execute(sql, toPostgres, parameters.map(storable)));
  }

  async get<Result>(sql: string, parameters?: readonly SqlValue[]): Promise<Result | undefined> {
    return (await this.all<Result>(sql, parameters))[0];
  }

  async run(sql: string, parameters: readonly SqlValue[] = []): Promise<number> {
    return (await this.#execute(sql, toPostgres, parameters.map(storable))).rowCount ?? 0;
  }

  async bulk<Row, Result = never>(bulk: BulkStatement<Row>, rows: readonly Row[]): Promise<Result[]> {
    if (rows.length === 0) return [];
    if (this.isDistributed) {
      const results: Result[][] = [];
      for (const query of await bulkOnCitus(this.#sendPrepared, this, bulk, rows)) {
        results.push(rowsOf(await this.send(query)));
      }
      return results.flat();
    }
    const text = arrayStatements.get(bulk) ?? toArrayStatement(bulk);
    arrayStatements.set(bulk, text);
    return rowsOf(await this.#execute(text, (same) => same, [...arraysOf(bulk, rows), rows.length]));
  }

  async lock(name: string, mode: 'shared' | 'exclusive'): Promise<void> {
    const digest = createHash('sha256').update(`${this.#backend.target.schema}\0${name}`).digest();
    await this.run(LOCK[mode], [String(digest.readBigInt64BE())]);
  }

  /** VACUUM cannot run in a transaction, so in a shared session it has no search path and no known process. */
  async vacuum(command: string, table: string): Promise<number> {
    if (this.shared) this.#backend.pid = 0;
    await this.script(`${command} ${quoteName(this.#backend.target.schema)}.${table}`);
    return 0;
  }

  async script(sql: string): Promise<void> {
    await this.send({ text: sql });
  }
}
