import type { PurposeSet } from '../../core/purposes.ts';
import { URL_KINDS } from '../../core/url-kinds.ts';
import { decodeSignals } from '../../parse/opt-outs/page-signals.ts';
import { FLAG } from '../../policy/candidate.ts';
import type { BulkStatement, Transaction } from '../database.ts';
import { announce, type NewChange } from '../feed/announce.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { byHostAndKey } from './admit.ts';
import { type ContentUse, type Original, recordReplies, resolveOriginals } from './contents.ts';
import { indexNearKeys, unmarkOutdated } from './near-keys.ts';
import { type Retirement, retireContent } from './retire-content.ts';
import { urlUpdate } from './update-urls.ts';
import type { NewVersion, VisitResult } from './visit-result.ts';

type VisitRow = Omit<VisitResult, 'queued' | 'version' | 'nearOriginal'> & {
  host: string;
  key: string;
  /** The depth at which its links were passed on, if a shorter path would change what they lead to. */
  linkedAtDepth: number | null;
  duplicateOf: string | null;
  duplicateKey: string | null;
};

type VersionRow = VisitRow & Omit<NewVersion, 'near' | 'location' | 'reply'> & { replyHash: string | null };

// biome-ignore format: a table
const VISIT_COLUMNS = {
  outcome: 'text', reason: 'text', detail: 'text', status: 'bigint', fetchedAt: 'bigint',
  attempts: 'bigint', redirectTo: 'text', queuePosition: 'bigint', misses: 'bigint', revisitState: 'text',
  nextVisitAt: 'bigint', etag: 'text', lastModified: 'text', linkedAtDepth: 'bigint', duplicateOf: 'text',
  duplicateKey: 'text', textHash: 'text', loads: 'text', signals: 'text',
} as const;

/** What a SMALLINT holds. */
const MOST_COUNTED = 32_767;

// A URL that got a shorter path during its visit stays in the queue, to pass on its links again.
const SET_VISIT = `outcome = r.outcome, reason = r.reason, detail = r.detail, attempts = r.attempts, strikes = NULL,
  status = r.status, fetched_at = coalesce(r.fetchedAt, urls.fetched_at), redirect_to = r.redirectTo,
  place = CASE WHEN urls.depth < r.linkedAtDepth THEN urls.rank ELSE r.queuePosition END, 
  misses = NULLIF(LEAST(r.misses, ${MOST_COUNTED}), 0),
  revisit_state = r.revisitState, next_visit_at = r.nextVisitAt, etag = r.etag, last_modified = r.lastModified,
  flags = CASE WHEN r.outcome IN ('queued', 'deferred') THEN urls.flags ELSE urls.flags & ${~FLAG.demanded} END,
  loads = r.loads, signals = r.signals`;

const writeVisits = urlUpdate<VisitRow>({
  columns: VISIT_COLUMNS,
  set: `${SET_VISIT},
    text_hash = CASE WHEN urls.content_hash IS NOT NULL THEN coalesce(r.textHash, urls.text_hash) END,
    duplicate_of = CASE WHEN urls.content_hash IS NULL THEN r.duplicateOf ELSE urls.duplicate_of END,
    duplicate_key = CASE WHEN urls.content_hash IS NULL THEN r.duplicateKey ELSE urls.duplicate_key END`,
});

// biome-ignore format: a table
const writeVersions = urlUpdate<VersionRow>({
  columns: {
    ...VISIT_COLUMNS, hash: 'hash', replyHash: 'hash', contentType: 'text', charset: 'text', size: 'bigint',
    title: 'text', description: 'text', language: 'text', canonical: 'text', data: 'text',
  },
  set: `${SET_VISIT}, version = urls.version + 1, content_hash = r.hash, reply_hash = r.replyHash,
    text_hash = r.textHash,
    changed_at = r.fetchedAt, content_type = r.contentType, charset = r.charset, size = r.size, title = r.title,
    description = r.description, language = r.language, canonical = r.canonical, data = r.data,
    duplicate_of = r.duplicateOf, duplicate_key = r.duplicateKey`,
});

function visitRow(result: VisitResult, depthMatters: boolean): VisitRow {
  const { queued, nearOriginal, outcome } = result;
  const gaveLinks = typeof result.version === 'object' || outcome === 'unchanged' || outcome === 'redirect';
  return {
    host: queued.host,
    key: queued.key,
    outcome,
    reason: result.reason,
    detail: result.detail,
    status: result.status,
    fetchedAt: result.fetchedAt,
    attempts: result.attempts,
    redirectTo: result.redirectTo,
    queuePosition: result.queuePosition,
    misses: result.misses,
    revisitState: result.revisitState,
    nextVisitAt: result.nextVisitAt,
    etag: result.etag,
    lastModified: result.lastModified,
    textHash: result.textHash,
    loads: result.loads,
    signals: result.signals,
    linkedAtDepth: depthMatters && gaveLinks ? queued.depth : null,
    duplicateOf: nearOriginal?.url ?? null,
    duplicateKey: nearOriginal?.key ?? null,
  };
}

function retirementOf(result: VisitResult, now: number): Retirement {
  const { queued, version, fetchedAt } = result;
  const endedBy = version === 'remove' ? 'removed' : 'changed';
  return { host: queued.host, key: queued.key, endedBy, at: fetchedAt ?? now, cycle: queued.cycle, visit: result };
}

type Versioned = VisitResult & { version: NewVersion };

const isVersioned = (result: VisitResult): result is Versioned => typeof result.version === 'object';

function contentUse({ queued: { host, key, url }, version }: Versioned): ContentUse {
  return { host, key, url, hash: version.hash, location: version.location, sketch: version.near?.sketch ?? null };
}

/** What the site refused for a stored page until this visit, or null if that is as it was. */
function refusedBefore({ queued, signals }: VisitResult): PurposeSet | null {
  if (queued.contentHash === null || signals === queued.signals) return null;
  const [before] = decodeSignals(queued.signals);
  return before === decodeSignals(signals)[0] ? null : before;
}

function changeOf(result: VisitResult, row: VisitRow, now: number): NewChange[] {
  const { queued } = result;
  if (URL_KINDS[queued.kind].isFile) return [];
  const { host, key, cycle, contentHash, version } = queued;
  const { outcome, reason, status, attempts, fetchedAt, redirectTo, duplicateOf } = row;
  const change = contentHash ? 'changed' : 'added';
  const at = fetchedAt ?? now;
  // biome-ignore format: a row
  return [{
    host, key, change, version: isVersioned(result) ? version + 1 : version, cycle, at,
    outcome, reason, status, attempts, fetchedAt, redirectTo, duplicateOf, refusedBefore: refusedBefore(result),
  }];
}

const ORIGINALS: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: 'SELECT u.key, u.duplicate_of AS "duplicateOf" FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key',
};

/** A page whose site has added or lifted an opt-out has changed for the feed's consumers, though its version has not. */
async function optOutChanges(tx: Transaction, results: readonly VisitResult[], now: number): Promise<NewChange[]> {
  const changed = results.filter((result) => result.version === 'keep' && refusedBefore(result) !== null);
  const keys = changed.map(({ queued: { host, key } }) => ({ host, key }));
  const rows = await tx.bulk<UrlKey, { key: string; duplicateOf: string | null }>(ORIGINALS, keys);
  const originals = new Map(rows.map(({ key, duplicateOf }) => [key, duplicateOf]));
  return changed.flatMap((result) =>
    changeOf(result, { ...visitRow(result, false), duplicateOf: originals.get(result.queued.key) ?? null }, now),
  );
}

/** Writes outcomes, versions and the feed's changes. */
export async function writeResults(
  tx: Transaction,
  results: readonly VisitResult[],
  { depthMatters, now }: { depthMatters: boolean; now: number },
): Promise<void> {
  const ending = results.filter(({ queued, version }) => version !== 'keep' && queued.contentHash !== null);
  await retireContent(tx, ending.map((result) => retirementOf(result, now)).sort(byHostAndKey));

  const versioned = results.filter(isVersioned);
  const originals = await resolveOriginals(tx, versioned.map(contentUse));
  await recordReplies(
    tx,
    versioned.flatMap(({ version }) => version.reply ?? []),
  );
  const nearKeys = new Map<number, number>();
  const versionRows = versioned.map((result): VersionRow => {
    const row = Object.assign(visitRow(result, depthMatters), result.version, {
      replyHash: result.version.reply?.hash ?? null,
    });
    const original = originals.get(row.hash) as Original;
    if (original.key !== row.key)
      Object.assign(row, { outcome: 'duplicate', duplicateOf: original.url, duplicateKey: original.key });
    else if (!result.nearOriginal) for (const key of result.version.near?.keys ?? []) nearKeys.set(key, original.id);
    return row;
  });
  const visitRows = results.filter((result) => !isVersioned(result)).map((result) => visitRow(result, depthMatters));
  await writeVersions(tx, [...versionRows].sort(byHostAndKey));
  await writeVisits(tx, visitRows.sort(byHostAndKey));
  await indexNearKeys(tx, nearKeys);
  const marks = results.flatMap(({ queued: { host, key }, nearOriginal: original }) =>
    original ? { host, key, originalKey: original.key, originalHash: original.hash } : [],
  );
  await unmarkOutdated(tx, marks);
  await announce(tx, [
    ...versioned.flatMap((result, i) => changeOf(result, versionRows[i] as VersionRow, now)),
    ...(await optOutChanges(tx, results, now)),
  ]);
}
