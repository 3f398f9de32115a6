import type { Outcome } from '../../core/record.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import { type AdmissionRules, admissionOf, hasNewerLastmod, type KnownUrl } from '../../policy/admission.ts';
import { type Candidate, FLAG, mergeCandidates, mergeFlags, outranks } from '../../policy/candidate.ts';
import { POSITIONS_PER_RANK } from '../../policy/priority.ts';
import type { BulkStatement, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';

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
  host: 'text', key: 'text', kind: 'text', depth: 'bigint', foundOn: 'text', seed: 'bigint', flags: 'bigint',
  weight: 'double precision', rank: 'bigint', queuePosition: 'bigint', chain: 'text', lastmod: 'bigint',
  sitemapPriority: 'double precision', cycle: 'bigint', outcome: 'text', reason: 'text', detail: 'text',
} as const;

const FIND: BulkStatement<Candidate> = {
  columns: { host: 'text', key: 'text' },
  sql: `SELECT u.key, u.kind, u.depth, u.seed, u.flags, u.rank, u.place AS "queuePosition", u.lastmod, u.cycle,
          u.outcome, u.reason, u.fetched_at AS "fetchedAt", u.next_visit_at AS "nextVisitAt",
          CASE WHEN u.content_hash IS NULL THEN 0 ELSE 1 END AS "hasContent"
        FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key`,
};

// Any worker may insert a rejected link, so a row can appear after FIND. An accepted link then wins.
const INSERT: BulkStatement<AdmittedRow> = {
  columns: { ...ROW_COLUMNS, url: 'text' },
  sql: `INSERT INTO urls (host, key, url, kind, depth, found_on, seed, flags, weight, rank, place, chain, lastmod,
          sitemap_priority, cycle, outcome, reason, detail)
        SELECT r.host, r.key, r.url, r.kind, r.depth, r.foundOn, r.seed, r.flags, r.weight, r.rank, r.queuePosition,
          r.chain, r.lastmod, r.sitemapPriority, r.cycle, r.outcome, r.reason, r.detail FROM rows r WHERE true
        ON CONFLICT (host, key) DO UPDATE SET kind = excluded.kind, depth = excluded.depth, flags = excluded.flags,
          found_on = excluded.found_on, rank = excluded.rank, place = excluded.place, chain = excluded.chain,
          outcome = excluded.outcome, reason = NULL, detail = NULL
        WHERE excluded.outcome = 'queued' AND urls.outcome = 'skipped'`,
};

const CHANGE: BulkStatement<ChangedRow> = {
  columns: { ...ROW_COLUMNS, was: 'text', restarts: 'bigint', nextVisitAt: 'bigint' },
  sql: `UPDATE urls SET kind = r.kind, depth = r.depth, found_on = coalesce(r.foundOn, urls.found_on), seed = r.seed,
          flags = r.flags, rank = r.rank, place = r.queuePosition, lastmod = r.lastmod, cycle = r.cycle, outcome = r.outcome,
          reason = r.reason, next_visit_at = r.nextVisitAt,
          sitemap_priority = coalesce(r.sitemapPriority, urls.sitemap_priority),
          weight = CASE WHEN r.restarts = 1 THEN r.weight ELSE GREATEST(r.weight, urls.weight) END,
          chain = CASE WHEN r.restarts = 1 THEN r.chain ELSE coalesce(r.chain, urls.chain) END,
          detail = CASE WHEN r.restarts = 1 THEN r.detail ELSE urls.detail END,
          attempts = CASE WHEN r.restarts = 1 THEN 0 ELSE urls.attempts END
        FROM rows r WHERE urls.host = r.host AND urls.key = r.key AND (urls.outcome = r.was OR r.outcome = 'queued')`,
};

/** Orders URLs of one rank by discovery. Starting from the time keeps that roughly true across processes. */
let sequence = Math.floor(Date.now() / 32);

function queuePositionOf({ front, rank }: Candidate): number {
  return (front ? 0 : rank) * POSITIONS_PER_RANK + (sequence++ % POSITIONS_PER_RANK);
}

function newRow(candidate: Candidate, cycle: number): AdmittedRow {
  const { rejection } = candidate;
  return {
    host: candidate.host,
    key: candidate.key,
    url: candidate.url,
    kind: candidate.kind,
    depth: candidate.depth,
    foundOn: candidate.foundOn,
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

/** Gives each candidate a row, or updates its row. The caller has leased their hosts, or runs between commits. */
export async function admit(tx: Transaction, found: Iterable<Candidate>, rules: AdmissionRules): Promise<Admitted> {
  const candidates = new Map<string, Candidate>();
  for (const candidate of found) {
    const earlier = candidates.get(candidate.key);
    candidates.set(candidate.key, earlier ? mergeCandidates(earlier, candidate) : candidate);
  }
  const rows = await tx.bulk<Candidate, KnownUrl & { key: string }>(FIND, [...candidates.values()]);
  const known = new Map(rows.map((row) => [row.key, row]));
  const added: AdmittedRow[] = [];
  const changed: ChangedRow[] = [];
  const hosts = new Set<string>();
  const rejected: AdmittedRow[] = [];
  let newSeeds = 0;
  for (const candidate of candidates.values()) {
    const before = known.get(candidate.key);
    if (candidate.seed && !before?.seed) newSeeds++;
    const row = before ? changedRow(candidate, before, rules) : newRow(candidate, rules.cycle.id);
    if (!row) continue;
    (before ? changed : added).push(row as ChangedRow);
    if (row.queuePosition !== null) hosts.add(row.host);
    else if (candidate.rejection && before?.cycle !== rules.cycle.id) rejected.push(row);
  }
  await tx.bulk(INSERT, added.sort(byHostAndKey));
  await tx.bulk(CHANGE, changed.sort(byHostAndKey));
  return { hosts, changed, rejected, newSeeds };
}
