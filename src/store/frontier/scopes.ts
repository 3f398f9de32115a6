import { FLAG } from '../../policy/candidate.ts';
import type { ScopeEntry, ScopeMode } from '../../url/scope.ts';
import { requestRefilter } from '../control/control.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';
import { foundOnSql, urlSql } from '../short-urls.ts';

/** Bits of `seeded`, which say what brought an entry in. For a `seed`, only its row in `urls` tells the scheme. */
const SOURCE = { redirect: 0, seed: 1, 'https-seed': 2, 'http-seed': 4 } as const;

const ADD: BulkStatement<ScopeEntry & { seeded: number }> = {
  columns: { site: 'text', port: 'bigint', folder: 'text', domain: 'text', seeded: 'bigint' },
  sql: `INSERT INTO scopes (site, port, folder, domain, seeded)
        SELECT r.site, r.port, r.folder, r.domain, r.seeded FROM rows r WHERE true
        ON CONFLICT (site, port, folder) DO UPDATE SET seeded = scopes.seeded | excluded.seeded
        WHERE (scopes.seeded | excluded.seeded) <> scopes.seeded
        RETURNING site, domain`,
};

const find = (sql: string, shardBy: 'name' | null): BulkStatement<{ name: string }> => ({
  columns: { name: 'text' },
  sql,
  shardBy,
});

const ENTRY = 's.site, s.domain, s.port, s.folder';

/** Each mode reads no more entries than it needs, however many seeds a site has. */
const FIND = {
  site: find(
    "SELECT DISTINCT s.site, s.domain, s.port, '/' AS folder FROM rows r, scopes s WHERE s.site = r.name",
    'name',
  ),
  path: find(`SELECT ${ENTRY} FROM rows r, scopes s WHERE s.site = r.name`, 'name'),
  domain: find(
    `SELECT one.* FROM rows r, LATERAL (SELECT ${ENTRY} FROM scopes s WHERE s.domain = r.name LIMIT 1) one`,
    null,
  ),
};

// A domain's sites lie in any shard, and across shards Citus cannot limit a subquery.
const FIND_DOMAINS_ACROSS_SHARDS = find(
  `SELECT DISTINCT ON (s.domain) ${ENTRY} FROM rows r, scopes s WHERE s.domain = r.name`,
  null,
);

/** PostgreSQL refuses an index entry that is much longer. */
const MAX_FOLDER_LENGTH = 2000;

/** `names` are sites, or domains in domain mode. */
export function readScopes(sql: Sql, mode: Exclude<ScopeMode, 'any'>, names: readonly string[]): Promise<ScopeEntry[]> {
  return sql.bulk<{ name: string }, ScopeEntry>(
    mode === 'domain' && sql.isDistributed ? FIND_DOMAINS_ACROSS_SHARDS : FIND[mode],
    names.map((name) => ({ name })),
  );
}

/** What seeds themselves, and not their redirects, brought into scope on this site. */
export async function readSeededScopes(
  sql: Sql,
  site: string,
): Promise<{ all: ScopeEntry[]; byHttp: ScopeEntry[]; lacksSchemes: boolean }> {
  const all = await sql.all<ScopeEntry & { seeded: number }>(
    "SELECT DISTINCT site, domain, port, '/' AS folder, seeded FROM scopes WHERE site = ? AND seeded > 0",
    [site],
  );
  const from = (source: number): ScopeEntry[] => all.filter(({ seeded }) => seeded & source);
  return { all, byHttp: from(SOURCE['http-seed']), lacksSchemes: from(SOURCE.seed).length > 0 };
}

/** The http seeds of two hosts, less those that stand in for a seed without a scheme. It reads all the hosts' rows. */
export async function readHttpSeeds(sql: Sql, hosts: [string, string]): Promise<string[]> {
  const rows = await sql.all<{ url: string; found_on: string | null }>(
    `SELECT ${urlSql('urls')} AS url, ${foundOnSql('urls')} AS found_on FROM urls
     WHERE host IN (?, ?) AND seed = 1 AND (${urlSql('urls')} LIKE 'http:%' OR (flags & ${FLAG.bare}) <> 0)`,
    hosts,
  );
  const urls = new Set(rows.map(({ url }) => url));
  return rows.flatMap(({ url, found_on: foundOn }) => {
    const secure = url.replace(/^http:/, 'https:');
    return urls.has(secure) || foundOn === secure ? [] : url;
  });
}

/** Widens the scope, and has links that were out of it filtered again. */
export async function addScopes(
  tx: Transaction,
  mode: ScopeMode,
  entries: readonly ScopeEntry[],
  source: keyof typeof SOURCE,
): Promise<void> {
  const rows = new Map<string, ScopeEntry & { seeded: number }>();
  for (const entry of entries) {
    const folder = entry.folder.slice(0, MAX_FOLDER_LENGTH);
    rows.set(`${entry.site} ${entry.port} ${folder}`, { ...entry, folder, seeded: SOURCE[source] });
  }
  const sorted = [...rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
  const added = await tx.bulk<(typeof sorted)[number], ScopeEntry>(ADD, sorted);
  if (added.length === 0 || mode === 'any') return;
  // With no link rejected and no worker about to reject one, there is nothing to filter again.
  const exposed = "SELECT 1 FROM counts WHERE reason = 'scope' UNION ALL SELECT 1 FROM workers LIMIT 1";
  if (!(await tx.get(exposed))) return;
  await requestRefilter(
    tx,
    mode === 'domain' ? ['*'] : added.flatMap(({ site, domain }) => [site, `www.${site}`, domain]),
  );
}
