// What format 2 stores otherwise than format 1. Every other column keeps its name and its value.
import { NEVER_READ } from '../../../parse/opt-outs/page-signals.ts';
import type { Chain } from '../../../policy/candidate.ts';
import { KEY_LENGTH } from '../../../url/key.ts';
import { createPartition, weeksToPartition } from '../../attempt-partitions.ts';
import type { BulkStatement, Transaction } from '../../database.ts';
import { decodeLinks, encodeLinks } from '../../frontier/inbox-links.ts';
import { addPastOutcomes, type PastOutcome } from '../../past-outcomes.ts';
import type { UrlKey } from '../../read/url-keys.ts';
import { sharedPrefix, shortUrl } from '../../short-urls.ts';
import { insertRows, type Row } from '../../transfer/rows.ts';

/** The columns of text that hold a URL's key, which is now the start of what it was. */
export const KEY_COLUMNS = ['key', 'duplicate_key', 'page_key', 'to_key', 'walk_key'];

/**
 * A process of the old release checks the format only when it opens a store, and may still have it open. Before any
 * write that would now do harm, it names one of these columns, and so it fails.
 */
const RENAMED: Record<string, Record<string, string>> = {
  crawl: { settings: 'stored_settings', accepting: 'is_accepting' },
  cycles: { deadline_ms: 'time_limit_ms' },
  changes: { position: 'feed_position' },
};

const shortKey = (key: string): string => key.slice(0, KEY_LENGTH);

const shortChain = (chain: Chain): Chain => ({ ...chain, keys: chain.keys.map(shortKey) });

/** These counters are now a SMALLINT. */
const small = (count: Row[string] | undefined): number | null =>
  typeof count === 'number' ? Math.min(count, 32_767) : null;

function convertUrl(row: Row): Row {
  const { host, url, found_on: foundOn } = row as { host: string; url: string; found_on: string | null };
  const prefix = foundOn === null ? 0 : sharedPrefix(url, foundOn);
  return Object.assign(row, {
    short_url: shortUrl(url, host),
    found_on_prefix: prefix,
    found_on_suffix: foundOn?.slice(prefix) ?? null,
    weight: row.weight === 1 ? null : row.weight,
    chain: row.chain ? JSON.stringify(shortChain(JSON.parse(row.chain as string))) : null,
    strikes: small(row.strikes) || null,
    attempts: small(row.attempts),
    misses: small(row.misses) || null,
    signals: row.version === 0 ? null : NEVER_READ,
  });
}

function convertInboxRow(row: Row): Row {
  if (row.links === null) return row;
  const links = decodeLinks(row.host as string, row.links as string).map((link) => ({
    ...link,
    key: shortKey(link.key),
    ...(link.chain && { chain: shortChain(link.chain) }),
  }));
  return { ...row, links: encodeLinks(links) };
}

const STORED_URL: BulkStatement<Row> = {
  columns: { host: 'text', key: 'text' },
  sql: 'SELECT u.host, u.key, u.short_url FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key',
};

/** `urls` has been filled by now. */
async function convertAttempts(tx: Transaction, rows: Row[]): Promise<Row[]> {
  const nameOf = ({ host, key, short_url }: Row): string => `${host} ${key} ${short_url}`;
  const stored = new Set((await tx.bulk<Row, Row>(STORED_URL, rows)).map(nameOf));
  return rows.map((row) => {
    row.short_url = shortUrl(row.url as string, row.host as string);
    if (stored.has(nameOf(row))) row.short_url = '';
    return Object.assign(row, { key: row.key ?? '', status: row.status ?? 0, error: row.error ?? '' });
  });
}

type OldOutcome = UrlKey & Omit<PastOutcome, 'fetchedAt' | 'redirectTo'> & Row;

/** The rows come in the order of their cycles, and a cycle has one for each URL. */
async function packOutcomes(tx: Transaction, rows: readonly OldOutcome[]): Promise<void> {
  for (const cycle of new Set(rows.map((row) => row.cycle))) {
    const outcomes = rows
      .filter((row) => row.cycle === cycle)
      .map((row) => ({
        ...row,
        fetchedAt: row.fetched_at as number | null,
        redirectTo: row.redirect_to as string | null,
      }));
    await addPastOutcomes(tx, outcomes);
  }
}

export async function writeConverted(tx: Transaction, table: string, rows: Row[]): Promise<void> {
  const renamed = Object.entries(RENAMED[table] ?? {});
  for (const row of rows) {
    for (const [was, name] of renamed) row[name] = row[was] ?? null;
    for (const name of KEY_COLUMNS) if (typeof row[name] === 'string') row[name] = shortKey(row[name]);
  }
  if (table === 'past_outcomes') return packOutcomes(tx, rows as OldOutcome[]);
  if (table === 'urls') return insertRows(tx, table, rows.map(convertUrl));
  if (table === 'inbox') return insertRows(tx, table, rows.map(convertInboxRow));
  if (table === 'attempts') {
    for (const week of await weeksToPartition(tx, rows)) await createPartition(tx, week);
    return insertRows(tx, table, await convertAttempts(tx, rows));
  }
  if (table === 'changes') for (const row of rows) row.attempts = small(row.attempts);
  return insertRows(tx, table, rows);
}
