import { namesFrom, quoted, schemaStatements, statementsIn } from '../../transfer/catalog.ts';
import { asideName, OLD_TRIGGERS, type OldTables } from './old-tables.ts';

const OLD_VIEWS = ['crawl_jobs', 'crawl_attempts', 'crawled_pages'];

const DEFINITIONS = 'SELECT sql AS name FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL';
const INDEXES = "SELECT name FROM sqlite_master WHERE tbl_name = ? AND type = 'index' AND sql IS NOT NULL";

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
    for (const name of OLD_TRIGGERS) await tx.script(`DROP TRIGGER IF EXISTS ${name}`);
    // A user's view names ours, and finds the new one.
    for (const name of OLD_VIEWS) await tx.script(`DROP VIEW IF EXISTS ${name}`);
    for (const table of tables) {
      for (const index of await namesFrom(tx, INDEXES, table)) await tx.script(`DROP INDEX ${quoted(index)}`);
      await tx.script(`ALTER TABLE ${table} RENAME TO ${asideName(table)}`);
    }
    await create();
    return tables.map((table) => ({ source: asideName(table), target: table }));
  },
};
