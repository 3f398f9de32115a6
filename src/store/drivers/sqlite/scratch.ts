import type { Scratch, SqlValue } from '../../database.ts';
import { Sqlite, type Statement } from './binding.ts';

const CACHE_KIB = 2048;

/** SQLite deletes the file of a database without a name as soon as it is open, so not even a kill leaves it behind. */
export function openScratch(schema: string): Scratch {
  const handle = new Sqlite('');
  // One transaction that never ends, since nothing has to last.
  handle.exec(`PRAGMA cache_size = -${CACHE_KIB}; PRAGMA journal_mode = OFF; BEGIN; ${schema}`);
  const statements = new Map<string, Statement>();
  function prepared(sql: string): Statement {
    if (!statements.has(sql)) statements.set(sql, handle.prepare(sql));
    return statements.get(sql) as Statement;
  }
  return {
    run: (sql, ...parameters) => prepared(sql).run(parameters).changes,
    all: <Row>(sql: string, ...parameters: SqlValue[]) => prepared(sql).all(parameters) as Row[],
    close: () => void handle.close(),
  };
}
