// Runs a bulk statement on SQLite. Crossing into the addon costs more than most rows do, and each value adds to that.
import type { BulkStatement } from '../../database.ts';
import type { Statement } from './binding.ts';
import { canGroup, canShareValues, toGroupOfRows, toSingleRow } from './translate.ts';

const GROUP_ROWS = 32;
const MAX_GROUP_STATEMENTS = 100;

type Prepare = (sql: string) => Statement;
type Field<Row> = keyof Row & string;
/** `shared` and `differing` are positions in a row's values. */
type Group = { statement: Statement; shared: number[]; differing: number[] };

/** The addon's own row objects are hash tables, which makes every later use of a field slow. */
function rowMakerOf(statement: Statement): (values: unknown[]) => unknown {
  const fields = statement.columns().map(({ name }, i) => `${JSON.stringify(name)}: values[${i}]`);
  return new Function('values', `return { ${fields} }`) as (values: unknown[]) => unknown;
}

/** Reading `row[field]` in a loop over fields is several times slower than naming each. */
function valueReaderOf<Row>(fields: readonly string[]): (row: Row) => unknown[] {
  const values = fields.map((field) => `row[${JSON.stringify(field)}] ?? null`);
  return new Function('row', `return [${values}]`) as (row: Row) => unknown[];
}

/** A bulk statement, prepared on one connection. */
export class PreparedBulk<Row> {
  readonly #bulk: BulkStatement<Row>;
  readonly #prepare: Prepare;
  readonly #single: Statement;
  readonly #parametersOf: (row: Row) => unknown[];
  /** Each field once. */
  readonly #fields: Field<Row>[];
  readonly #valuesOf: (row: Row) => unknown[];
  readonly #makeRow: ((values: unknown[]) => unknown) | null;
  /** By the positions of the values that differ within a group. */
  readonly #groups = new Map<string, Group>();
  readonly #canGroup: boolean;

  constructor(bulk: BulkStatement<Row>, prepare: Prepare) {
    const { sql, fields } = toSingleRow(bulk);
    this.#bulk = bulk;
    this.#prepare = prepare;
    this.#single = prepare(sql);
    this.#parametersOf = valueReaderOf(fields);
    this.#fields = [...new Set(fields)];
    this.#valuesOf = valueReaderOf(this.#fields);
    this.#makeRow = this.#single.reader ? rowMakerOf(this.#single.raw()) : null;
    this.#canGroup = canGroup(bulk);
  }

  run(rows: readonly Row[]): unknown[] {
    const grouped = this.#canGroup ? rows.length - (rows.length % GROUP_ROWS) : 0;
    const results: unknown[] = [];
    for (let at = 0; at < grouped; at += GROUP_ROWS) {
      const values = rows.slice(at, at + GROUP_ROWS).map(this.#valuesOf);
      const group = this.#groupFor(canShareValues(this.#bulk) ? differingIn(values) : [...this.#fields.keys()]);
      this.#execute(group.statement, parametersOf(group, values), results);
    }
    for (const row of rows.slice(grouped)) this.#execute(this.#single, this.#parametersOf(row), results);
    return results;
  }

  #execute(statement: Statement, parameters: unknown[], results: unknown[]): void {
    if (!this.#makeRow) statement.run(...parameters);
    else for (const found of statement.all(...parameters)) results.push(this.#makeRow(found as unknown[]));
  }

  #groupFor(differing: number[]): Group {
    const groups = this.#groups;
    const name = differing.join();
    let group = groups.get(name);
    if (!group) {
      if (groups.size >= MAX_GROUP_STATEMENTS) groups.clear();
      const fields = this.#fields;
      const names = differing.map((at) => fields[at] as string);
      const { sql, shared } = toGroupOfRows(this.#bulk, names, GROUP_ROWS);
      const statement = this.#prepare(sql);
      if (statement.reader) statement.raw();
      group = { statement, shared: shared.map((field) => fields.indexOf(field)), differing };
      groups.set(name, group);
    }
    return group;
  }
}

function differingIn(rows: readonly unknown[][]): number[] {
  const first = rows[0] as unknown[];
  const differing: number[] = [];
  for (let at = 0; at < first.length; at++) {
    let row = 1;
    while (row < rows.length && (rows[row] as unknown[])[at] === first[at]) row++;
    if (row < rows.length) differing.push(at);
  }
  return differing;
}

/** A value that the whole group shares is passed once. */
function parametersOf({ shared, differing }: Group, rows: readonly unknown[][]): unknown[] {
  const parameters = shared.map((at) => (rows[0] as unknown[])[at]);
  for (const row of rows) for (const at of differing) parameters.push(row[at]);
  return parameters;
}
