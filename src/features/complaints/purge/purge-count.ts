import type { BulkStatement, Sql } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import type { BlockRule } from '../../../url/blocks.ts';
import { blockedUrls, hostsUnder } from './blocked-urls.ts';
import { BY_KEY, MEDIA_OF_PAGES, REDIRECT_TARGETS } from './purge.ts';

type Body = { hash: string };
type Use = Body & { user: string };

const byKey = (sql: string): BulkStatement<UrlKey> => ({ columns: BY_KEY, sql });
const byHash = (sql: string): BulkStatement<Body> => ({ columns: { hash: 'text' }, sql });

const BODIES_OF_URLS = ['urls', 'versions'].map((table) =>
  byKey(`SELECT t.content_hash AS hash, t.key AS "user" FROM rows r, ${table} t
         WHERE t.host = r.host AND t.key = r.key AND t.content_hash IS NOT NULL`),
);

const FOUND_MEDIA = byKey(`SELECT u.host, u.key FROM rows r, urls u
  WHERE u.host = r.host AND u.key = r.key AND u.kind = 'media' AND u.seed = 0`);

const PAGES_OF_MEDIA = [
  'SELECT m.key, m.page_key AS "user" FROM rows r, media_uses m WHERE m.key = r.key',
  `SELECT d.to_key AS key, m.page_key AS "user" FROM rows r, media_redirects d, media_uses m
   WHERE d.to_key = r.key AND m.key = d.key`,
].map(byKey);

/** The URLs that have a body or had it, and the media files that it is a rendition of. */
const USERS_OF_BODIES = [
  'SELECT c.hash, c.key AS "user" FROM rows r, contents c WHERE c.hash = r.hash AND c.key IS NOT NULL',
  `SELECT c.hash, u.key AS "user" FROM rows r, contents c, urls u
   WHERE c.hash = r.hash AND u.duplicate_key = c.key AND u.content_hash = c.hash`,
  'SELECT v.content_hash AS hash, v.key AS "user" FROM rows r, versions v WHERE v.content_hash = r.hash',
  'SELECT n.content_hash AS hash, n.hash AS "user" FROM rows r, renditions n WHERE n.content_hash = r.hash',
].map(byHash);

const RENDITIONS = byHash('SELECT n.content_hash AS hash FROM rows r, renditions n WHERE n.hash = r.hash');

const BATCH = 500;

async function readAll<Row, Result>(sql: Sql, statements: BulkStatement<Row>[], rows: Row[]): Promise<Result[]> {
  const found: Result[][] = [];
  for (let at = 0; at < rows.length; at += BATCH) {
    for (const statement of statements) found.push(await sql.bulk<Row, Result>(statement, rows.slice(at, at + BATCH)));
  }
  return found.flat();
}

/** Adds to `going` the media that only its pages use, and what they redirect to. */
async function addMedia(sql: Sql, going: Map<string, UrlKey>): Promise<void> {
  let named = await readAll<UrlKey, UrlKey>(sql, [MEDIA_OF_PAGES], [...going.values()]);
  while (named.length > 0) {
    const others = new Map(named.filter(({ key }) => !going.has(key)).map((url) => [url.key, url]));
    const media = await readAll<UrlKey, UrlKey>(sql, [FOUND_MEDIA], [...others.values()]);
    const uses = await readAll<UrlKey, { key: string; user: string }>(sql, PAGES_OF_MEDIA, media);
    const kept = new Set(uses.filter(({ user }) => !going.has(user)).map(({ key }) => key));
    const unused = media.filter(({ key }) => !kept.has(key));
    for (const url of unused) going.set(url.key, url);
    named = await readAll(sql, [REDIRECT_TARGETS], unused);
  }
}

/** Those of `bodies` that have no user but the ones that go. */
async function unusedBodies(sql: Sql, bodies: Body[], goes: (user: string) => boolean): Promise<Body[]> {
  const unused = new Map(bodies.map(({ hash }) => [hash, { hash }]));
  for (const { hash, user } of await readAll<Body, Use>(sql, USERS_OF_BODIES, [...unused.values()])) {
    if (!goes(user)) unused.delete(hash);
  }
  return [...unused.values()];
}

/** What a purge would remove, found by reading alone, so that it holds up no worker. */
export async function countPurge(sql: Sql, block: BlockRule): Promise<{ urls: number; bodies: number }> {
  const going = new Map<string, UrlKey>();
  for await (const batch of blockedUrls(sql, block, await hostsUnder(sql, block.pattern))) {
    for (const { host, key, version } of batch) if (version > 0) going.set(key, { host, key });
  }
  await addMedia(sql, going);
  const uses = await readAll<UrlKey, Use>(sql, BODIES_OF_URLS, [...going.values()]);
  const unfinished = await sql.all<Body>('SELECT c.hash FROM purged_bodies p JOIN contents c ON c.hash = p.hash');
  const bodies = await unusedBodies(sql, [...uses, ...unfinished], (user) => going.has(user));
  const hashes = new Set(bodies.map(({ hash }) => hash));
  const renditions = await readAll<Body, Body>(sql, [RENDITIONS], bodies);
  for (const { hash } of await unusedBodies(sql, renditions, (user) => going.has(user) || hashes.has(user)))
    hashes.add(hash);
  return { urls: new Set(uses.map(({ user }) => user)).size, bodies: hashes.size };
}
