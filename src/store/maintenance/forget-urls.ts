import type { LoadNote } from '../../core/record.ts';
import type { BlockRule } from '../../url/blocks.ts';
import { betweenCommits, readStoredSettings } from '../control/control.ts';
import type { BulkStatement, Database, SqlValue, Transaction } from '../database.ts';
import { latestCursor } from '../feed/changes.ts';
import { CountChanges, type CountGroup } from '../frontier/counts.ts';
import { decodeLinks, encodeLinks } from '../frontier/inbox-links.ts';
import type { UrlKey } from '../frontier/requeue.ts';
import { decodeEntries } from '../past-outcomes.ts';
import { foundOnSql, lookUpAttemptUrlSql, urlSql } from '../short-urls.ts';
import { byKey, scan } from './batches.ts';
import { hostsUnder, type Matcher, matcherOf } from './blocked-urls.ts';

const byName = (sql: string): BulkStatement<{ name: string }> => ({ columns: { name: 'text' }, shardBy: 'name', sql });

/** Whether the block covers a whole origin or host, and not only some of its paths. */
function covers(matches: Matcher, name: string): boolean {
  const origin = name.includes('://') ? name : `http://${name}`;
  return matches(`${origin}/`) && matches(`${origin}/robots.txt`);
}

async function write<Row>(db: Database, statement: BulkStatement<Row>, rows: readonly Row[]): Promise<void> {
  if (rows.length > 0) await betweenCommits(db, (tx) => tx.bulk(statement, rows));
}

type RowId = { id: number; host: string };

const ROW_ID = { id: 'bigint', host: 'text' } as const;
const isRowOf = (table: string): string => `${table}.host = r.host AND ${table}.id = r.id`;

type InboxRow = RowId & { links: string | null };

const REWRITE_INBOX_ROW: BulkStatement<InboxRow> = {
  columns: { ...ROW_ID, links: 'text' },
  sql: `UPDATE inbox SET links = r.links FROM rows r WHERE ${isRowOf('inbox')}`,
};

const dropById = (table: string): BulkStatement<RowId> => ({
  columns: ROW_ID,
  sql: `DELETE FROM ${table} USING rows r WHERE ${isRowOf(table)}`,
});
const [DROP_INBOX_ROW, DROP_CHANGE] = [dropById('inbox'), dropById('changes')];

async function forgetInbox(db: Database, matches: Matcher): Promise<void> {
  for await (const rows of scan<InboxRow>(db, { table: 'inbox', columns: 'id, host, links', order: ['host', 'id'] })) {
    const [dropped, rewritten]: [InboxRow[], InboxRow[]] = [[], []];
    for (const row of rows) {
      const links = decodeLinks(row.host, row.links);
      const remaining = links
        .filter(({ url }) => !matches(url))
        .map((link) => (matches(link.foundOn) ? { ...link, foundOn: null } : link));
      if (row.links === null ? covers(matches, row.host) : remaining.length === 0) dropped.push(row);
      else if (links.some((link, i) => link !== remaining[i]))
        rewritten.push({ ...row, links: encodeLinks(remaining) });
    }
    await write(db, DROP_INBOX_ROW, dropped);
    await write(db, REWRITE_INBOX_ROW, rewritten);
  }
}

type Change = RowId & { change: string; url: string | null; original: string | null };

const KEEP_URL_IN_REMOVAL: BulkStatement<Change> = {
  columns: { ...ROW_ID, url: 'text' },
  sql: `UPDATE changes SET duplicate_of = r.url, outcome = 'skipped', reason = 'blocked', status = NULL, attempts = 0,
          fetched_at = NULL, redirect_to = NULL FROM rows r WHERE ${isRowOf('changes')}`,
};

const DROP_ORIGINAL: BulkStatement<Change> = {
  columns: ROW_ID,
  sql: `UPDATE changes SET duplicate_of = NULL FROM rows r WHERE ${isRowOf('changes')}`,
};

/** Only removals stay. Each gets its URL in `duplicate_of`, since a consumer must still learn what to delete. */
async function forgetChanges(db: Database, matches: Matcher): Promise<void> {
  // The removals get their cursors first, or the cursor of a deleted change could be given out again.
  await latestCursor(db);
  const columns = `id, host, change, duplicate_of AS original,
    (SELECT ${urlSql('u')} FROM urls u
     WHERE u.host = changes.host AND u.key = changes.key AND u.content_hash IS NULL) AS url`;
  for await (const rows of scan<Change>(db, { table: 'changes', columns, order: ['id'] })) {
    const own = rows.filter(({ url }) => matches(url));
    const removals = own.filter(({ change }) => change === 'removed');
    const others = own.filter(({ change }) => change !== 'removed');
    const duplicates = rows.filter(({ change, original }) => change !== 'removed' && matches(original));
    await write(db, KEEP_URL_IN_REMOVAL, removals);
    await write(db, DROP_CHANGE, others);
    await write(db, DROP_ORIGINAL, duplicates);
  }
}

type Attempt = UrlKey & { minute: number; at: number; shortUrl: string; url: string | null };

const ATTEMPTS_AT_ONCE = 1000;

const DROP_ATTEMPT: BulkStatement<Attempt> = {
  columns: { host: 'text', key: 'text', minute: 'bigint', at: 'bigint', shortUrl: 'text' },
  sql: `DELETE FROM attempts USING rows r WHERE attempts.host = r.host AND started_at / 60000 = r.minute
          AND started_at = r.at AND attempts.key = r.key AND short_url = r.shortUrl`,
};

/** The attempts of one host, or of all, in batches. Some come twice, unless they were deleted meanwhile. */
async function* attemptsOf(db: Database, host: string | undefined): AsyncGenerator<Attempt[]> {
  const minute = 'a.started_at / 60000';
  const read = (condition: string, parameters: SqlValue[], limit = `LIMIT ${ATTEMPTS_AT_ONCE}`): Promise<Attempt[]> =>
    db.all(
      `SELECT a.host, a.key, ${minute} AS minute, a.started_at AS at, a.short_url AS "shortUrl",
         ${lookUpAttemptUrlSql('a')} AS url
       FROM attempts a WHERE ${condition} ORDER BY a.host, ${minute} ${limit}`,
      parameters,
    );
  // SQLite cannot seek to a pair of values in an index on an expression, so a batch's last host is finished apart.
  for (let after = ''; ; ) {
    let rows = await (host === undefined ? read('a.host > ?', [after]) : read('a.host = ?', [host]));
    yield rows;
    if (rows.length < ATTEMPTS_AT_ONCE) return;
    for (let last = rows.at(-1); last; last = rows[ATTEMPTS_AT_ONCE - 1]) {
      after = last.host;
      yield await read(`a.host = ? AND ${minute} = ?`, [after, last.minute], '');
      rows = await read(`a.host = ? AND ${minute} > ?`, [after, last.minute]);
      yield rows;
      await new Promise(setImmediate);
    }
    if (host !== undefined) return;
  }
}

async function forgetAttempts(db: Database, matches: Matcher, hosts: string[] | null): Promise<void> {
  for (const host of hosts ?? [undefined]) {
    for await (const rows of attemptsOf(db, host)) {
      const own = rows.filter(({ url }) => matches(url));
      await write(db, DROP_ATTEMPT, own);
    }
  }
}

const DROP_URL = byKey(`DELETE FROM urls USING rows r
  WHERE urls.host = r.host AND urls.key = r.key AND content_hash IS NULL
  RETURNING urls.host, urls.key, cycle, outcome, reason, 0 AS "hasContent"`);

const DROP_PAST_OUTCOMES = byKey(`DELETE FROM past_outcomes USING rows r
  WHERE past_outcomes.host = r.host AND past_outcomes.key = r.key RETURNING entries`);

const clear = (columns: string): BulkStatement<UrlKey> =>
  byKey(`UPDATE urls SET ${columns} FROM rows r WHERE urls.host = r.host AND urls.key = r.key`);
const [CLEAR_SOURCE, CLEAR_ORIGINAL] = [
  clear('found_on_prefix = 0, found_on_suffix = NULL'),
  clear('duplicate_of = NULL, duplicate_key = NULL'),
];

/** What a rendered page loaded, and why it was not rendered, which may name one of those loads. */
type RenderNotes = UrlKey & { loads: string | null; cause: string | null };

const RENDER_NOTES = `loads, CASE WHEN reason = 'unrendered' THEN detail END AS cause`;
const URL_IN_TEXT = /https?:\/\/\S*[^\s,:]/g;

const READ_RENDER_NOTES = byKey(`SELECT urls.host, urls.key, ${RENDER_NOTES}
  FROM rows r, urls WHERE urls.host = r.host AND urls.key = r.key`);

const WRITE_RENDER_NOTES: BulkStatement<RenderNotes> = {
  columns: { host: 'text', key: 'text', loads: 'text', cause: 'text' },
  sql: `UPDATE urls SET loads = r.loads, detail = coalesce(r.cause, urls.detail) FROM rows r
        WHERE urls.host = r.host AND urls.key = r.key`,
};

/** Null if the notes name no URL that matches. */
function withoutMatches({ host, key, loads, cause }: RenderNotes, matches: Matcher): RenderNotes | null {
  if (loads === null && cause === null) return null;
  const scrub = (text: string): string => text.replace(URL_IN_TEXT, (url) => (matches(url) ? 'a forgotten URL' : url));
  const kept = (JSON.parse(loads ?? '[]') as LoadNote[])
    // A WebSocket's URL is on its site too.
    .filter(({ url }) => !matches(url.replace(/^ws/, 'http')))
    .map((note) => (note.detail ? { ...note, detail: scrub(note.detail) } : note));
  const next = { host, key, loads: loads && JSON.stringify(kept), cause: cause && scrub(cause) };
  return next.loads === loads && next.cause === cause ? null : next;
}

async function forgetLoads(db: Database, matches: Matcher, rows: readonly RenderNotes[]): Promise<void> {
  const naming = rows.filter((row) => withoutMatches(row, matches));
  if (naming.length === 0) return;
  await betweenCommits(db, async (tx) => {
    // They are read again, since a worker may have rendered these pages meanwhile.
    const current = await tx.bulk<UrlKey, RenderNotes>(READ_RENDER_NOTES, naming);
    const cleaned = current.flatMap((row) => withoutMatches(row, matches) ?? []);
    await tx.bulk(WRITE_RENDER_NOTES, cleaned);
  });
}

/** Runs in the transaction that deletes these URLs. */
type OnDelete = (tx: Transaction, urls: readonly UrlKey[]) => Promise<void>;

async function dropUrls(tx: Transaction, urls: readonly UrlKey[], onDelete: OnDelete): Promise<number> {
  const dropped = await tx.bulk<UrlKey, UrlKey & CountGroup>(DROP_URL, urls);
  const counts = new CountChanges();
  for (const url of dropped) counts.add(url, -1);
  for (const { entries } of await tx.bulk<UrlKey, { entries: string }>(DROP_PAST_OUTCOMES, dropped)) {
    for (const past of decodeEntries(entries))
      counts.add({ ...past, hasContent: Number(past.version !== null) }, 0, -1);
  }
  await counts.write(tx);
  await onDelete(tx, dropped);
  return dropped.length;
}

/** It reads every URL, since any may have been found on a forgotten page. */
async function forgetRows(
  db: Database,
  matches: Matcher,
  onDelete: OnDelete,
): Promise<{ count: number; hosts: Set<string> }> {
  type Row = RenderNotes & { url: string; source: string | null; original: string | null };
  const columns = `host, key, ${urlSql('urls')} AS url, ${foundOnSql('urls')} AS source, duplicate_of AS original,
    ${RENDER_NOTES}`;
  const forgotten = { count: 0, hosts: new Set<string>() };
  for await (const rows of scan<Row>(db, { table: 'urls', columns, order: ['host', 'key'] })) {
    const [own, others]: [Row[], Row[]] = [[], []];
    for (const row of rows) (matches(row.url) ? own : others).push(row);
    for (const { host } of own) forgotten.hosts.add(host);
    if (own.length > 0) forgotten.count += await betweenCommits(db, (tx) => dropUrls(tx, own, onDelete));
    const linked = others.filter(({ source }) => matches(source));
    const duplicates = others.filter(({ original }) => matches(original));
    await write(db, CLEAR_SOURCE, linked);
    await write(db, CLEAR_ORIGINAL, duplicates);
    await forgetLoads(db, matches, others);
  }
  return forgotten;
}

const ofEmptyHost = (table: string): string =>
  `${table}.host = r.name AND NOT EXISTS (SELECT 1 FROM urls u WHERE u.host = r.name)`;

/** A host that is leased, or whose delay is still running, keeps its row: politeness rests on it. */
const DROP_HOST = [
  `DELETE FROM traps USING rows r WHERE ${ofEmptyHost('traps')}`,
  `DELETE FROM hosts USING rows r WHERE ${ofEmptyHost('hosts')} AND owner IS NULL AND not_before <= NOW_MS`,
  `UPDATE hosts SET state = NULL, deferred = NULL, detail = NULL, retry_at = NULL, fetched = 0, shells = 0, rejected = 0,
     unrecorded = 0 FROM rows r WHERE ${ofEmptyHost('hosts')} AND owner IS NULL`,
].map(byName);

async function forgetSites(db: Database, matches: Matcher, emptied: ReadonlySet<string>): Promise<void> {
  const isCovered = (name: string): boolean => covers(matches, name);
  // A URL prefix spares www. and other subdomains, which share the site's rows.
  async function isCoveredOrEmpty(name: string): Promise<boolean> {
    if (!isCovered(name)) return false;
    if (isCovered(`www.${name}`)) return true;
    for (const host of (await hostsUnder(db, name)) ?? []) {
      if (await db.get('SELECT 1 AS found FROM urls WHERE host = ? LIMIT 1', [host])) return false;
    }
    return true;
  }
  async function drop(
    table: string,
    column: string,
    isGone: (name: string) => boolean | Promise<boolean>,
    statements?: typeof DROP_HOST,
  ): Promise<void> {
    const plain = byName(`DELETE FROM ${table} USING rows r WHERE ${table}.${column} = r.name`);
    for await (const rows of scan<{ name: string }>(db, { table, columns: `${column} AS name`, order: [column] })) {
      const gone: typeof rows = [];
      for (const row of rows) if (await isGone(row.name)) gone.push(row);
      for (const statement of statements ?? [plain]) await write(db, statement, gone);
    }
  }
  await drop('robots', 'origin', isCovered);
  // With --scope domain, a seed's entry stands for the other hosts of its domain too.
  await drop('scopes', (await readStoredSettings(db)).scope === 'domain' ? 'domain' : 'site', isCoveredOrEmpty);
  await drop('domains', 'domain', isCoveredOrEmpty);
  await drop('hosts', 'host', (host) => emptied.has(host) || isCovered(host), DROP_HOST);
}

/**
 * Deletes the URLs that a block matches, whose versions must have been purged, and what the store has noted of them.
 * No step deletes rows that an earlier one needs, so a run that is killed can be repeated. Resolves to their number.
 */
export async function forgetUrls(db: Database, block: BlockRule, onDelete: OnDelete): Promise<number> {
  const matches = matcherOf(block);
  await forgetInbox(db, matches);
  await forgetChanges(db, matches);
  await forgetAttempts(db, matches, await hostsUnder(db, block.pattern));
  const { count, hosts } = await forgetRows(db, matches, onDelete);
  await forgetSites(db, matches, hosts);
  return count;
}
