/**
 * The tables that Citus spreads over its data nodes, each with the column that picks a row's shard. They are those
 * that grow with a crawl. Tables whose columns have one type are co-located: equal values lie on the same node.
 */
export const DISTRIBUTION: Readonly<Record<string, string>> = {
  hosts: 'host',
  urls: 'host',
  past_outcomes: 'host',
  versions: 'host',
  attempts: 'host',
  inbox: 'host',
  traps: 'host',
  changes: 'host',
  exchanges: 'host',
  asset_uses: 'host',
  robots: 'origin',
  scopes: 'site',
  domains: 'domain',
  files: 'name',
  bodies: 'file',
  contents: 'hash',
  near_keys: 'key',
  media_uses: 'page_host',
  media_redirects: 'key',
  media_changes: 'host',
  media_files: 'hash',
  renditions: 'hash',
  search_queue: 'host',
  search_urls: 'host',
  search_documents: 'digest',
  search_pages: 'id',
  search_media: 'id',
};

/** Their primary key is a serial `id`. Citus wants the distribution column in every unique key. */
const KEYED_BY_ID = ['changes', 'contents', 'media_changes', 'search_queue', 'search_urls', 'search_documents'];

function distribute([table, column]: [string, string]): string {
  const widenKey = `ALTER TABLE ${table} DROP CONSTRAINT ${table}_pkey, ADD PRIMARY KEY (id, ${column});`;
  return `${KEYED_BY_ID.includes(table) ? widenKey : ''} SELECT create_distributed_table('${table}', '${column}');`;
}

/** One connection to each node, since the others would not see what this transaction has made. */
export const distributeTables = (): string =>
  ["SET LOCAL citus.multi_shard_modify_mode = 'sequential';", ...Object.entries(DISTRIBUTION).map(distribute)].join(
    '\n',
  );
