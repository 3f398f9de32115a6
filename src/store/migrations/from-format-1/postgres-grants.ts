import type { Transaction } from '../../database.ts';
import { namesFrom, storeTables } from '../../transfer/catalog.ts';
import { OLD_VIEWS } from './old-tables.ts';

interface Relation {
  id: number;
  name: string;
  kind: 'TABLE' | 'SEQUENCE';
  /** Each is a `Grant` as JSON. */
  grants: string[];
  columns: string[];
}

const RELATIONS = `SELECT c.oid::bigint AS id, quote_ident(relname) AS name,
    CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind,
    ARRAY(SELECT json_build_array(privilege_type, attname,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, is_grantable)::text
      FROM (SELECT relacl, NULL UNION ALL SELECT attacl, quote_ident(attname) FROM pg_attribute
        WHERE attrelid = c.oid AND NOT attisdropped) lists (acl, attname), aclexplode(acl)
      WHERE grantee <> relowner) AS grants,
    ARRAY(SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = c.oid) AS columns
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = current_schema() AND relkind IN ('r', 'p', 'S')`;

/** What narrows those privileges. Replacing a view resets its options, such as `security_invoker`. */
const RESTRICTIONS = `SELECT CASE relkind
    WHEN 'v' THEN format('ALTER VIEW %I SET (%s)', relname, array_to_string(reloptions, ', '))
    ELSE format('ALTER TABLE IF EXISTS %I ENABLE ROW LEVEL SECURITY', relname) END AS name
  FROM pg_class WHERE relnamespace = quote_ident(current_schema())::regnamespace
    AND relname = ANY (?::text[]) AND (relrowsecurity OR (relkind = 'v' AND reloptions IS NOT NULL))`;

type Grant = [privilege: string, column: string | null, role: string, isGrantable: boolean];

/**
 * Gives the tables and sequences that `replace` makes the privileges of those whose names they take, in place of any
 * default privileges. One with a new name gets what was granted on all of its kind.
 */
export async function keepingGrants(tx: Transaction, replace: () => Promise<void>): Promise<void> {
  const before = await tx.all<Relation>(RELATIONS);
  const restrictions = await namesFrom(tx, RESTRICTIONS, `{${[...storeTables(tx), ...OLD_VIEWS]}}`);
  await replace();
  for (const statement of restrictions) await tx.script(statement);
  for (const { id, name, kind, grants, columns } of await tx.all<Relation>(RELATIONS)) {
    if (before.some((old) => old.id === id)) continue;
    const namesake = before.find((old) => old.name === name);
    const models = namesake ? [namesake] : before.filter((old) => old.kind === kind);
    for (const grant of namesake ? grants : []) {
      await tx.script(`REVOKE ALL ON ${kind} ${name} FROM ${(JSON.parse(grant) as Grant)[2]}`);
    }
    for (const grant of models[0]?.grants ?? []) {
      const [privilege, column, role, isGrantable]: Grant = JSON.parse(grant);
      if (!models.every((old) => old.grants.includes(grant)) || (column && !columns.includes(column))) continue;
      const what = column ? `${privilege} (${column})` : privilege;
      await tx.script(`GRANT ${what} ON ${kind} ${name} TO ${role} ${isGrantable ? 'WITH GRANT OPTION' : ''}`);
    }
  }
}
