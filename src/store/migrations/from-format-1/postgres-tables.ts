import { TreadlightError } from '../../../core/errors.ts';
import type { Transaction } from '../../database.ts';
import { tablesScript } from '../../schema/create-tables.ts';
import { SCHEMA_DIALECTS } from '../../schema/dialect.ts';
import { namesFrom, quoted } from '../../transfer/catalog.ts';
import { asideName, type OldTables } from './old-tables.ts';
import { keepingGrants } from './postgres-grants.ts';

const TRIGGER_FUNCTIONS = 'count_added(), count_deleted(), count_changed(), keep_past_outcome()';

const OWNER = `SELECT pg_get_userbyid(relowner) AS name, pg_has_role(session_user, relowner, 'MEMBER') AS "isMember" FROM pg_class
  WHERE oid = to_regclass('crawl') AND pg_get_userbyid(relowner) <> current_user`;

/** The columns of a table in one row, and each of its indexes and constraints in another. */
const DEFINITIONS = `WITH t AS (SELECT oid, relname, relkind, relreplident, reloptions FROM pg_class WHERE oid = ANY (?::regclass[]))
  SELECT relname AS "table", concat_ws(' ', relkind, relreplident, reloptions, (
    SELECT string_agg(
      concat_ws(' ', attname, atttypid, attcollation, attnotnull, attidentity, pg_get_expr(adbin, adrelid)), ',' ORDER BY attnum)
    FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped)) AS text FROM t
  UNION ALL SELECT relname, pg_get_indexdef(indexrelid) FROM t JOIN pg_index ON indrelid = t.oid
  UNION ALL SELECT relname, pg_get_constraintdef(c.oid) FROM t JOIN pg_constraint c ON conrelid = t.oid`;

const PARTITIONS = `SELECT relname AS name FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
  WHERE inhparent = ?::regclass ORDER BY relname`;

const FOREIGN_KEYS = "SELECT conname AS name FROM pg_constraint WHERE conrelid = ?::regclass AND contype = 'f'";

/** The new table's indexes and sequence want the names of these. */
const RENAMES = `SELECT format('ALTER TABLE %s RENAME TO %I', part::regclass, CAST(? AS TEXT) || part) AS name FROM (
  SELECT indexrelid FROM pg_index WHERE indrelid = ?::regclass
  UNION SELECT objid FROM pg_depend JOIN pg_class c ON c.oid = objid
  WHERE classid = 'pg_class'::regclass AND refobjid = ?::regclass AND relkind = 'S') parts (part)`;

/** Views, foreign keys and functions that would keep these tables from being dropped. */
const DEPENDENTS = `SELECT DISTINCT regexp_replace(pg_describe_object(classid, objid, 0), '^rule _RETURN on ', '') AS name
  FROM pg_depend WHERE deptype = 'n' AND refclassid = 'pg_class'::regclass AND refobjid = ANY (?::regclass[])
    AND NOT EXISTS (SELECT FROM pg_depend own WHERE own.classid = pg_depend.classid AND own.objid = pg_depend.objid
      AND own.refobjid = pg_depend.refobjid AND own.deptype IN ('a', 'i'))
  ORDER BY 1`;

const arrayOf = (tables: readonly string[]): string => `{${tables}}`;

async function setAside(tx: Transaction, table: string): Promise<void> {
  for (const key of await namesFrom(tx, FOREIGN_KEYS, table)) {
    await tx.script(`ALTER TABLE ${table} DROP CONSTRAINT ${quoted(key)}`);
  }
  for (const rename of await namesFrom(tx, RENAMES, asideName(''), table, table)) await tx.script(rename);
  // A policy that binds even the owner would hide rows from the move, and they would go with the table.
  await tx.script(`ALTER TABLE ${table} NO FORCE ROW LEVEL SECURITY`);
  await tx.script(`ALTER TABLE ${table} RENAME TO ${asideName(table)}`);
}

export const postgresTables: OldTables = {
  async actAsOwner(tx, label) {
    const owner = await tx.get<{ name: string; isMember: boolean }>(OWNER);
    if (owner && !owner.isMember) {
      const remedy = `Run "status" once as ${quoted(owner.name)}, or as a member of that role.`;
      throw new TreadlightError(
        'store-unusable',
        `${label} needs an upgrade, which only its owner can make. ${remedy}`,
      );
    }
    if (owner) await tx.script(`SET LOCAL ROLE ${quoted(owner.name)}`);
  },

  async unchanged(tx, tables) {
    const describe = () => tx.all<{ table: string; text: string }>(DEFINITIONS, [arrayOf(tables)]);
    const has = await describe();
    // Only the server can say what our statements make. Nothing is deleted before a commit, and this is rolled back.
    await tx.script(`SAVEPOINT trial; DROP TABLE ${tables} CASCADE; ${tablesScript(SCHEMA_DIALECTS.postgres)}`);
    const wanted = await describe();
    await tx.script('ROLLBACK TO trial; RELEASE trial');
    const lacking = wanted.filter(({ table, text }) => !has.some((old) => old.table === table && old.text === text));
    return tables.filter((name) => name === 'bodies' || !lacking.some(({ table }) => table === name));
  },

  async replace(tx, tables, label, create) {
    await tx.script(`DROP FUNCTION IF EXISTS ${TRIGGER_FUNCTIONS} CASCADE`);
    const moves: { source: string; target: string }[] = [];
    await keepingGrants(tx, async () => {
      for (const target of tables) {
        // Each partition is moved and dropped by itself, which frees its space early.
        const partitions = await namesFrom(tx, PARTITIONS, target);
        for (const table of [target, ...partitions]) await setAside(tx, table);
        for (const table of partitions.length > 0 ? partitions : [target]) {
          moves.push({ source: asideName(table), target });
        }
      }
      await create();
    });
    const aside = [...tables.map(asideName), ...moves.map(({ source }) => source)];
    const dependents = await namesFrom(tx, DEPENDENTS, arrayOf(aside));
    if (dependents.length === 0) return moves;
    const problem = `it replaces tables that these depend on: ${dependents.join(', ').replaceAll(asideName(''), '')}`;
    const remedy = 'Drop them, or base them on the views crawled_pages, crawl_attempts and crawl_jobs.';
    throw new TreadlightError('store-unusable', `${label} needs an upgrade, but ${problem}. ${remedy}`);
  },
};
