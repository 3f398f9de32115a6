import type { Outcome } from '../../core/record.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import { type AdmissionRules, admissionOf, hasNewerLastmod, type KnownUrl } from '../../policy/admission.ts';
import { type Candidate, FLAG, mergeCandidates, mergeFlags, outranks } from '../../policy/candidate.ts';
import { POSITIONS_PER_RANK } from '../../policy/priority.ts';
import type { BulkStatement, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { sharedPrefix, shortUrl } from '../short-urls.ts';
import { CountChanges } from './counts.ts';
import { LAST_VISIT, urlUpdate } from './update-urls.ts';

/** The columns that admission writes. */
export interface AdmittedRow extends UrlKey {
  url: string;
  kind: UrlKind;
  depth: number;
  foundOn: string | null;
  seed: number;
  flags: number;
  weight: number;
  rank: number;
  queuePosition: number | null;
  chain: string | null;
  lastmod: number | null;
  sitemapPriority: number | null;
  cycle: number;
  outcome: Outcome;
  reason: string | null;
  detail: string | null;
}

type NewRow = AdmittedRow & { shortUrl: string; foundOnPrefix: number; foundOnSuffix: string | null; hasContent: 0 };
type ChangedRow = AdmittedRow & { was: Outcome; restarts: number; nextVisitAt: number | null };

export interface Admitted {
  /** Hosts that have a queued URL among these. */
  hosts: Set<string>;
  /** Rows that were known, as they are now. */
  changed: AdmittedRow[];
  /** Rows that a rule rejected just now. */
  rejected: AdmittedRow[];
  newSeeds: number;
}

// biome-ignore format: a table
const ROW_COLUMNS = {
  kind: 'text', depth: 'bigint', seed: 'bigint', flags: 'bigint', weight: 'double precision', rank: 'bigint',
  queuePosition: 'bigint', chain: 'text', lastmod: 'bigint', sitemapPriority: 'double precision', cycle: 'bigint',
  outcome: 'text', reason: 'text', detail: 'text',
} as const;

const FIND: BulkStatement<Candidate> = {
  columns: { host: 'text', key: 'text' },
  sql: `SELECT u.key, u.kind, u.depth, u.seed, u.flags, u.rank, u.place AS "queuePosition", u.lastmod, u.cycle,
          u.outcome, u.reason, u.fetched_at AS "fetchedAt", u.next_visit_at AS "nextVisitAt",
          CASE WHEN u.content_hash IS NULL THEN 0 ELSE 1 END AS "hasContent"
        FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key`,
};

// It calls no SQL function, since SQLite keeps a statement journal for an insert that does.
const insertWith = (ending: string): BulkStatement<NewRow> => ({
  columns: {
    ...ROW_COLUMNS,
    host: 'text',
    key: 'text',
    shortUrl: 'text',
    foundOnPrefix: 'bigint',
    foundOnSuffix: 'text',
  },
  sql: `INSERT INTO urls (host, key, short_url, kind, depth, found_on_prefix, found_on_suffix, seed, flags, weight, rank,
          place, chain, lastmod, sitemap_priority, cycle, outcome, reason, detail)
        SELECT r.host, r.key, r.shortUrl, r.kind, r.depth, r.foundOnPrefix, r.foundOnSuffix, r.seed, r.flags,
          CASE WHEN r.weight <> 1 THEN r.weight END, r.rank, r.queuePosition, r.chain, r.lastmod,
          r.sitemapPriority, r.cycle, r.outcome, r.reason, r.detail FROM rows r ${ending}`,
});

const INSERT_ALONE = insertWith('WHERE true ON CONFLICT (host, key) DO NOTHING');
// Any worker may insert a rejected link, so with several writers a row can appear after FIND.
const INSERT_AMONG_WRITERS = insertWith('ON CONFLICT (host, key) DO NOTHING RETURNING key');

// The stored URL may be spelled otherwise than the link, so a new `foundOn` is stored whole.
const change = urlUpdate<ChangedRow>({
  columns: { ...ROW_COLUMNS, foundOn: 'text', was: 'text', restarts: 'bigint', nextVisitAt: 'bigint' },
  set: `kind = r.kind, depth = r.depth, found_on_suffix = coalesce(r.foundOn, urls.found_on_suffix),
    found_on_prefix = CASE WHEN r.foundOn IS NULL THEN urls.found_on_prefix ELSE 0 END, seed = r.seed,
    flags = r.flags, rank = r.rank, place = r.queuePosition, lastmod = r.lastmod, cycle = r.cycle, outcome = r.outcome,
    reason = r.reason, next_visit_at = r.nextVisitAt,
    sitemap_priority = coalesce(r.sitemapPriority, urls.sitemap_priority),
    weight = NULLIF(CASE WHEN r.restarts = 1 THEN r.weight ELSE GREATEST(r.weight, coalesce(urls.weight, 1)) END, 1),
    chain = CASE WHEN r.restarts = 1 THEN r.chain ELSE coalesce(r.chain, urls.chain) END,
    detail = CASE WHEN r.restarts = 1 THEN r.detail ELSE urls.detail END,
    attempts = CASE WHEN r.restarts = 1 THEN 0 ELSE urls.attempts END`,
  where: "urls.outcome = r.was OR r.outcome = 'queued'",
  returning: LAST_VISIT,
});

/** Orders URLs of one rank by discovery. Starting from the time keeps that roughly true across processes. */
let sequence = Math.floor(Date.now() / 32);

function queuePositionOf({ front, rank }: Candidate): number {
  return (front ? 0 : rank) * POSITIONS_PER_RANK + (sequence++ % POSITIONS_PER_RANK);
}

function newRow(candidate: Candidate, cycle: number): NewRow {
  const { rejection, url, foundOn } = candidate;
  const foundOnPrefix = foundOn === null ? 0 : sharedPrefix(url, foundOn);
  return {
    host: candidate.host,
    key: candidate.key,
    url,
    shortUrl: shortUrl(url, candidate.host),
    kind: candidate.kind,
    depth: candidate.depth,
    foundOn,
    foundOnPrefix,
    foundOnSuffix: foundOn?.slice(foundOnPrefix) ?? null,
    hasContent: 0,
    seed: candidate.seed ? 1 : 0,
    flags: candidate.flags,
    weight: candidate.weight,
    rank: candidate.rank,
    queuePosition: rejection ? null : queuePositionOf(candidate),
    chain: candidate.chain ? JSON.stringify(candidate.chain) : null,
    lastmod: candidate.lastmod ?? null,
    sitemapPriority: candidate.sitemapPriority ?? null,
    cycle,
    outcome: rejection?.outcome ?? 'queued',
    reason: rejection?.reason ?? null,
    detail: rejection?.detail ?? null,
  };
}

function changedRow(candidate: Candidate, known: KnownUrl, rules: AdmissionRules): ChangedRow | null {
  const admission = admissionOf(candidate, known, rules);
  if (admission === 'ignore') return null;
  const restarts = admission === 'queue' || admission === 'reject';
  const row: ChangedRow = { ...newRow(candidate, rules.cycle.id), was: known.outcome, restarts: 1, nextVisitAt: null };
  row.seed ||= known.seed;
  row.lastmod ??= known.lastmod;
  row.nextVisitAt = known.nextVisitAt !== null && hasNewerLastmod(candidate, known) ? rules.now : known.nextVisitAt;
  row.flags = mergeFlags(known.flags, candidate.flags);
  // Once a link names the https URL, it is no longer a guess about the scheme.
  if (known.reason === 'no-https' && !candidate.seed) row.flags &= ~FLAG.bare;
  if (!restarts || !outranks(candidate.kind, known.kind)) row.kind = known.kind;
  // Each pass from the seeds measures depth anew.
  const keepsPath = known.cycle === rules.cycle.id || rules.cycle.mode !== 'seeds';
  if (keepsPath && known.depth <= candidate.depth) Object.assign(row, { depth: known.depth, foundOn: null });
  if (restarts) return row;
  const isRetry = known.queuePosition !== null && known.queuePosition < 0;
  const moves =
    admission === 'relink' || (known.queuePosition !== null && (row.queuePosition as number) < known.queuePosition);
  const { cycle, outcome, reason } = known;
  const queuePosition = moves && !isRetry ? row.queuePosition : known.queuePosition;
  return { ...row, restarts: 0, cycle, outcome, reason, queuePosition, rank: Math.min(known.rank, row.rank) };
}

export function byHostAndKey(a: UrlKey, b: UrlKey): number {
  if (a.host !== b.host) return a.host < b.host ? -1 : 1;
  return a.key < b.key ? -1 : 1;
}

const LAST_ROWID = 'SELECT coalesce(max(rowid), 0) AS id FROM urls';

/** SQLite numbers rows as they are inserted, which tells the new ones at far less cost than RETURNING. */
async function insertAlone(tx: Transaction, rows: readonly NewRow[]): Promise<boolean[]> {
  const before = await tx.get<{ id: number }>(LAST_ROWID);
  await tx.bulk(INSERT_ALONE, rows);
  const added = await tx.get<{ keys: string | null }>(
    "SELECT group_concat(key || ' ', '') AS keys FROM (SELECT key FROM urls WHERE rowid > ? ORDER BY rowid)",
    [before?.id ?? 0],
  );
  const keys = added?.keys ?? '';
  let at = 0;
  return rows.map(({ key }) => {
    const isNext = keys.startsWith(key, at) && keys[at + key.length] === ' ';
    if (isNext) at += key.length + 1;
    return isNext;
  });
}

/** In one order, so that two writers cannot wait for each other. */
async function insertAmongWriters(tx: Transaction, rows: readonly NewRow[]): Promise<boolean[]> {
  const added = await tx.bulk<NewRow, UrlKey>(INSERT_AMONG_WRITERS, rows.toSorted(byHostAndKey));
  const keys = added.length === rows.length ? null : new Set(added.map(({ key }) => key));
  return rows.map(({ key }) => keys?.has(key) ?? true);
}

/** Says of each row whether it was new. */
async function insert(tx: Transaction, rows: readonly NewRow[]): Promise<boolean[]> {
  if (rows.length === 0) return [];
  const isNew = await (tx.dialect === 'sqlite' ? insertAlone : insertAmongWriters)(tx, rows);
  const counts = new CountChanges();
  rows.forEach((row, i) => {
    if (isNew[i]) counts.add(row, 1);
  });
  await counts.write(tx);
  return isNew;
}

/** Host by host, so that a host's new URLs get queue positions that lie together, and so share index entries. */
function merged(found: Iterable<Candidate>): Candidate[] {
  const byHost = new Map<string, Map<string, Candidate>>();
  for (const candidate of found) {
    let byKey = byHost.get(candidate.host);
    if (!byKey) {
      byKey = new Map();
      byHost.set(candidate.host, byKey);
    }
    const earlier = byKey.get(candidate.key);
    byKey.set(candidate.key, earlier ? mergeCandidates(earlier, candidate) : candidate);
  }
  const all: Candidate[] = [];
  for (const byKey of byHost.values()) for (const candidate of byKey.values()) all.push(candidate);
  return all;
}

function note(admitted: Admitted, candidate: Candidate, row: AdmittedRow | null, before?: KnownUrl): void {
  if (candidate.seed && !before?.seed) admitted.newSeeds++;
  if (!row) return;
  if (row.queuePosition !== null) admitted.hosts.add(row.host);
  else if (candidate.rejection && before?.cycle !== row.cycle) admitted.rejected.push(row);
}

// Links are walked in callbacks: V8 would compile a whole async function again for each long loop in it.

/** Inserts candidates, and resolves to those that had a row already. */
async function addNew(tx: Transaction, unknown: Candidate[], cycle: number, admitted: Admitted): Promise<Candidate[]> {
  const rows = unknown.map((candidate) => newRow(candidate, cycle));
  const isNew = await insert(tx, rows);
  return unknown.filter((candidate, i) => {
    if (isNew[i]) note(admitted, candidate, rows[i] as NewRow);
    return !isNew[i];
  });
}

async function findThenWrite(
  tx: Transaction,
  found: Candidate[],
  rules: AdmissionRules,
  admitted: Admitted,
): Promise<void> {
  for (let candidates = merged(found); candidates.length > 0; ) {
    const rows = await tx.bulk<Candidate, KnownUrl & { key: string }>(FIND, candidates);
    const known = new Map(rows.map((row) => [row.key, row]));
    const changed: ChangedRow[] = [];
    const unknown = candidates.filter((candidate) => {
      const before = known.get(candidate.key);
      if (!before) return true;
      const row = changedRow(candidate, before, rules);
      if (row) changed.push(row);
      note(admitted, candidate, row, before);
      return false;
    });
    // Those that another worker inserted first are known now, and go round again.
    candidates = await addNew(tx, unknown, rules.cycle.id, admitted);
    await change(tx, changed.sort(byHostAndKey));
    admitted.changed = admitted.changed.concat(changed);
  }
}

/** Of two plain page links to one URL only the nearer counts, and `changedRow` sees to that. */
const needsNoMerging = ({ kind, flags, seed, lastmod }: Candidate): boolean =>
  kind === 'page' && !flags && !seed && lastmod === undefined;

/** Gives each candidate a row, or updates its row. The caller has leased their hosts, or runs between commits. */
export async function admit(tx: Transaction, found: Iterable<Candidate>, rules: AdmissionRules): Promise<Admitted> {
  const admitted: Admitted = { hosts: new Set(), changed: [], rejected: [], newSeeds: 0 };
  const all = [...found];
  // Most links of real pages are rejected and new. With one writer, trying to insert them costs less than looking first.
  const skipsLookup = (candidate: Candidate): boolean => tx.dialect === 'sqlite' && candidate.rejection !== undefined;
  await findThenWrite(
    tx,
    all.filter((candidate) => !skipsLookup(candidate)),
    rules,
    admitted,
  );
  const rejected = all.filter(skipsLookup);
  const known = await addNew(
    tx,
    rejected.every(needsNoMerging) ? rejected : merged(rejected),
    rules.cycle.id,
    admitted,
  );
  await findThenWrite(tx, known, rules, admitted);
  return admitted;
}
