import type { CrawlContext } from '../../../feature-support/context.ts';
import type { BulkStatement } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import { byHash, byKey, readAll } from '../../../store/maintenance/batches.ts';
import { blockedUrls, hostsUnder } from '../../../store/maintenance/blocked-urls.ts';
import { derivedFrom, PAST_REFERENCES } from '../../../store/maintenance/bodies.ts';
import type { BlockRule } from '../../../url/blocks.ts';
import { type ArchiveDeps, archiveDepsOf } from '../../history/index.ts';
import type { Purged } from '../types.ts';
import { destroyObjectVersions, STORED_BODIES, storageTiers } from './bodies.ts';
import { dependentUrlsOf, recordedUrlsOf } from './purge.ts';

type Body = { hash: string };
/** `user` is the key of a URL that has the body or had it, or the hash of a body that it was derived from. */
type Use = Body & { user: string };

/** A URL's current body is left out, since `contents` names its users. */
const REFERENCES = [['urls', 'reply_hash'], ...PAST_REFERENCES];

const BODIES_OF_URLS = [['urls', 'content_hash'], ...REFERENCES].map(([table, column]) =>
  byKey(`SELECT t.${column} AS hash, t.key AS "user" FROM rows r, ${table} t
         WHERE t.host = r.host AND t.key = r.key AND t.${column} IS NOT NULL`),
);

const ORIGINALS = byHash(
  'SELECT c.hash, c.key AS "user" FROM rows r, contents c WHERE c.hash = r.hash AND c.key IS NOT NULL',
);

const DUPLICATES: BulkStatement<Use> = {
  columns: { hash: 'hash', user: 'text' },
  sql: `SELECT u.content_hash AS hash, u.key AS "user" FROM rows r, urls u
        WHERE u.duplicate_key = r.user AND u.content_hash = r.hash`,
};

const OTHER_USES = REFERENCES.map(([table, column]) =>
  byHash(
    `SELECT t.${column} AS hash, t.key AS "user" FROM rows r, ${table} t
          WHERE t.${column} = r.hash AND t.${column} IS NOT NULL`,
    null,
  ),
);

const sourcesIn = (table: string): BulkStatement<Body> =>
  byHash(
    `SELECT n.content_hash AS hash, n.hash AS "sourceHash" FROM rows r, ${table} n WHERE n.content_hash = r.hash`,
    null,
  );

/** Those of `bodies` whose users are all purged. */
async function unusedBodies(deps: ArchiveDeps, bodies: Body[], isPurged: (user: string) => boolean): Promise<Body[]> {
  const { db, derivedTables } = deps;
  const unused = new Map(bodies.map(({ hash }) => [hash, { hash }]));
  const distinct = [...unused.values()];
  const originals = await readAll<Body, Use>(db, [ORIGINALS], distinct);
  const sources = await readAll<Body, Body & { sourceHash: string }>(db, derivedTables.map(sourcesIn), distinct);
  const uses = [
    originals,
    await readAll<Use, Use>(db, [DUPLICATES], originals),
    await readAll<Body, Use>(db, OTHER_USES, distinct),
    sources.map(({ hash, sourceHash }) => ({ hash, user: sourceHash })),
  ];
  for (const { hash, user } of uses.flat()) if (!isPurged(user)) unused.delete(hash);
  return [...unused.values()];
}

/** The URLs that have a version, and the bodies that would go with them. */
async function countPurged(deps: ArchiveDeps, urls: Map<string, UrlKey>): Promise<Purged['purged']> {
  const { db, derivedTables } = deps;
  const uses = await readAll<UrlKey, Use>(db, BODIES_OF_URLS, [...urls.values()]);
  const unfinished = await readAll<Body, Body>(db, [STORED_BODIES], await db.all('SELECT hash FROM purged_bodies'));
  const bodies = await unusedBodies(deps, [...uses, ...unfinished], (user) => urls.has(user));
  const hashes = new Set(bodies.map(({ hash }) => hash));
  const derived = await derivedFrom(db, derivedTables, bodies);
  const isPurged = (user: string): boolean => urls.has(user) || hashes.has(user);
  for (const { hash } of await unusedBodies(deps, derived, isPurged)) hashes.add(hash);
  return { urls: new Set(uses.map(({ user }) => user)).size, bodies: hashes.size };
}

/** What a purge would remove, found by reading alone, so that it holds up no worker. */
export async function previewPurge(context: CrawlContext, block: BlockRule, forget: boolean): Promise<Purged> {
  const deps = await archiveDepsOf(context);
  const { db } = deps;
  const urls = new Map<string, UrlKey>();
  for await (const batch of blockedUrls(db, block, await hostsUnder(db, block.pattern))) {
    for (const { host, key, version } of batch) if (version > 0) urls.set(key, { host, key });
  }
  const { blocked, unused } = await recordedUrlsOf(context, block);
  for (const url of blocked.concat(unused)) urls.set(url.key, url);
  for (const dependents of await dependentUrlsOf(context)) await dependents.addUnused(db, urls);
  const purged = await countPurged(deps, urls);
  let forgotten = 0;
  if (forget) for await (const batch of blockedUrls(db, block, null)) forgotten += batch.length;
  return { purged, forgotten, ...(await destroyObjectVersions(deps, await storageTiers(db), true)) };
}
