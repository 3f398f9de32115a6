import type { Sql } from '../../store/database.ts';

export interface NodeSize {
  /** Its address, as the coordinator knows it, or `coordinator`. */
  node: string;
  /** Null when the node did not answer. */
  bytes: number | null;
}

export interface StoreSize {
  /** The tables and indexes on all nodes, with the space in them that deleted rows have left. */
  databaseBytes: number;
  /** The crawl's own blob files, without cold storage. Null when bodies are in the database, or past 10,000 files. */
  blobBytes: number | null;
  /** On Citus, the coordinator and then each data node. Otherwise it is empty. */
  nodes: NodeSize[];
}

const MAX_FILES = 10_000;

const SQLITE_BYTES = 'SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size';

// Citus hides shards from pg_class, and pg_depend finds the tables of a schema by an index.
const schemaBytes = (schema: string): string => `
  SELECT coalesce(sum(pg_total_relation_size(objid)), 0)::bigint AS bytes FROM pg_depend
  WHERE refclassid = 'pg_namespace'::regclass AND classid = 'pg_class'::regclass
    AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = ${schema})`;

const DATA_NODES = `SELECT nodename || ':' || nodeport AS node, CASE WHEN success THEN result::bigint END AS bytes
  FROM run_command_on_workers(format($$${schemaBytes('%L')}$$, current_schema())) ORDER BY nodename, nodeport`;

const BLOB_FILES = `SELECT count(*) AS files, CAST(coalesce(sum(CASE WHEN tier IS NULL THEN length END), 0) AS BIGINT) AS bytes
  FROM (SELECT tier, length FROM files LIMIT ${MAX_FILES + 1}) AS some_files`;

async function blobBytesOf(sql: Sql): Promise<number | null> {
  if (await sql.get('SELECT file FROM bodies ORDER BY file LIMIT 1')) return null;
  const found = await sql.get<{ files: number; bytes: number }>(BLOB_FILES);
  return found && found.files <= MAX_FILES ? found.bytes : null;
}

/** The database's size comes from the lengths of its files, so no row is read for it. */
export async function readStoreSize(sql: Sql): Promise<StoreSize> {
  const query = sql.dialect === 'sqlite' ? SQLITE_BYTES : schemaBytes('current_schema()');
  const own = (await sql.get<{ bytes: number }>(query))?.bytes ?? 0;
  const dataNodes = sql.isDistributed ? await sql.all<NodeSize>(DATA_NODES) : [];
  return {
    databaseBytes: dataNodes.reduce((sum, { bytes }) => sum + (bytes ?? 0), own),
    blobBytes: await blobBytesOf(sql),
    nodes: sql.isDistributed ? [{ node: 'coordinator', bytes: own }, ...dataNodes] : [],
  };
}
