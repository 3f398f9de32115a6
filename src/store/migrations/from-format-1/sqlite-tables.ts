import { namesFrom, quoted, schemaStatements, statementsIn } from '../../transfer/catalog.ts';
import { asideName, OLD_VIEWS, type OldTables } from './old-tables.ts';

const DEFINITIONS = 'SELECT sql AS name FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL';
/** A trigger, even a user's, must not take the moving of rows for their deletion. */
const ATTACHED = "SELECT type, name FROM sqlite_master WHERE tbl_name = ? AND type <> 'table' AND sql IS NOT NULL";

const compact = (statement: string): string => statement.replace(/\s+/g, '');

export const sqliteTables: OldTables = {
  async actAsOwner() {},

  async unchanged(tx, tables) {
    const wanted = schemaStatements(tx).filter(({ text }) => text.startsWith('CREATE'));
    const same: string[] = [];
    for (const name of tables) {
      const has = (await namesFrom(tx, DEFINITIONS, name)).flatMap(statementsIn).map(compact);
      const isSame = wanted.every(({ table, text }) => table !== name || has.includes(compact(text)));
      if (isSame || name === 'bodies') same.push(name);
    }
    return same;
  },

  async replace(tx, tables, _, create) {
    // A user's view names ours, and finds the new one.
    for (const name of OLD_VIEWS) await tx.script(`DROP VIEW IF EXISTS ${name}`);
    for (const table of tables) {
      for (const { type, name } of await tx.all<{ type: string; name: string }>(ATTACHED, [table])) {
        await tx.script(`DROP ${type} ${quoted(name)}`);
      }
      await tx.script(`ALTER TABLE ${table} RENAME TO ${asideName(table)}`);
    }
    await create();
    return tables.map((table) => ({ source: asideName(table), target: table }));
  },
};
