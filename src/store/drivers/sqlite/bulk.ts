// Runs a bulk statement on SQLite. Crossing into the addon costs more than most rows do, and each value adds to that.
import type { BulkStatement } from '../../database.ts';
import type { Statement } from './binding.ts';
import { isPlainInsert, toGroupOfRows, toSingleRow } from './translate.ts';

const GROUP_ROWS = 32;
const MAX_GROUP_STATEMENTS = 100;

type Prepare = (sql: string) => Statement;
type Field<Row> = keyof Row & string;
type Group<Row> = { statement: Statement; shared: Field<Row>[] };

/** The addon's own row objects are hash tables, which makes every later use of a field slow. */
function rowMakerOf(statement: Statement): (values: unknown[]) => unknown {
  const fields = statement.columns().map(({ name }, i) => `${JSON.stringify(name)}: values[${i}]`);
  return new Function('values', `return { ${fields} }`) as (values: unknown[]) => unknown;
}

/** A bulk statement, prepared on one connection. */
export class PreparedBulk<Row> {
  readonly #bulk: BulkStatement<Row>;
  readonly #prepare: Prepare;
  readonly #single: Statement;
  readonly #fields: Field<Row>[];
  readonly #makeRow: ((values: unknown[]) => unknown) | null;
  /** By the fields that differ within a group. */
  readonly #groups = new Map<string, Group<Row>>();
  readonly #canGroup: boolean;

  constructor(bulk: BulkStatement<Row>, prepare: Prepare) {
    const { sql, fields } = toSingleRow(bulk);
    this.#bulk = bulk;
    this.#prepare = prepare;
    this.#fields = fields;
    this.#single = prepare(sql);
    this.#makeRow = this.#single.reader ? rowMakerOf(this.#single.raw()) : null;
    this.#canGroup = isPlainInsert(bulk);
  }

  run(rows: readonly Row[]): unknown[] {
    const grouped = this.#canGroup ? rows.length - (rows.length % GROUP_ROWS) : 0;
    for (let at = 0; at < grouped; at += GROUP_ROWS) this.#insertGroup(rows.slice(at, at + GROUP_ROWS));
    const results: unknown[] = [];
    for (let at = grouped; at < rows.length; at++) {
      const row = rows[at] as Row;
      const values = this.#fields.map((field) => row[field] ?? null);
      if (!this.#makeRow) this.#single.run(...values);
      else for (const found of this.#single.all(...values)) results.push(this.#makeRow(found as unknown[]));
    }
    return results;
  }

  /** A value that the whole group shares is passed once. */
  #insertGroup(rows: readonly Row[]): void {
    const first = rows[0] as Row;
    const differing = [...new Set(this.#fields)].filter((field) => rows.some((row) => row[field] !== first[field]));
    const { statement, shared } = this.#statementFor(differing);
    const values: unknown[] = shared.map((field) => first[field] ?? null);
    for (const row of rows) for (const field of differing) values.push(row[field] ?? null);
    statement.run(...values);
  }

  #statementFor(differing: Field<Row>[]): Group<Row> {
    const groups = this.#groups;
    let group = groups.get(differing.join());
    if (!group) {
      if (groups.size >= MAX_GROUP_STATEMENTS) groups.clear();
      const { sql, shared } = toGroupOfRows(this.#bulk, differing, GROUP_ROWS);
      group = { statement: this.#prepare(sql), shared };
      groups.set(differing.join(), group);
    }
    return group;
  }
}
