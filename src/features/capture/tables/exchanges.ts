import type { BodyRecord } from '../../../blobs/contract.ts';
import type { ResponseHead } from '../../../core/response.ts';
import type { RowType } from '../../../engine/handler.ts';
import type { Purpose } from '../../../engine/recorder.ts';
import type { BulkStatement, Sql } from '../../../store/database.ts';
import { byKey } from '../../../store/maintenance/batches.ts';
import type { UrlKey } from '../../../store/read/url-keys.ts';

/** A row of `exchanges`, without the body of a POST. */
export interface Exchange extends UrlKey {
  startedAt: number;
  serial: number;
  cycle: number;
  variant: string;
  purpose: Purpose;
  url: string;
  address: string | null;
  protocol: string;
  requestHead: string;
  status: number;
  responseHead: string;
  truncated: number;
  hash: string | null;
  size: number;
}

export interface NewExchange extends Exchange {
  requestBody: Buffer | null;
  /** Which of the URL's exchanges from earlier cycles it replaces. A 304 or a passing error leaves the last content. */
  replaces: 'all' | 'all-but-content' | 'none';
  /** Null if it has none, or if that is the URL's current version. */
  body: BodyRecord | null;
}

export const EXCHANGE_COLUMNS = `e.host, e.key, e.started_at AS "startedAt", e.serial, e.cycle, e.variant, e.purpose, e.url,
  e.address, e.protocol, e.request_head AS "requestHead", e.status,
  e.response_head AS "responseHead", e.truncated, e.content_hash AS hash, e.size`;

export const EXCHANGES: RowType<NewExchange> = {
  bytesOf: (row) =>
    row.requestHead.length +
    row.responseHead.length +
    (row.requestBody?.length ?? 0) +
    (row.body && 'bytes' in row.body.body ? row.size : 0),
  bodyOf: ({ body }) => body,
};

export const encodeHead = ({ statusText, headers }: ResponseHead): string => JSON.stringify([statusText, ...headers]);

export function headOf({ status, responseHead }: Exchange): ResponseHead {
  const [statusText, ...headers] = JSON.parse(responseHead) as [string, ...string[]];
  return { status, statusText, headers };
}

/** Whether it brought a URL's whole content. A 202 or a 206 only stands in for that. */
export const hasContent = ({ status, truncated }: Pick<Exchange, 'status' | 'truncated'>): boolean =>
  status < 300 && status !== 202 && status !== 206 && !truncated;

const LACKS_CONTENT = 'exchanges.status >= 300 OR exchanges.status IN (202, 206) OR exchanges.truncated = 1';

// biome-ignore format: a table
const INSERT: BulkStatement<NewExchange> = {
  columns: {
    host: 'text', key: 'text', startedAt: 'bigint', serial: 'bigint', cycle: 'bigint', variant: 'text', purpose: 'text',
    url: 'text', address: 'text', protocol: 'text', requestHead: 'text', requestBody: 'bytea', status: 'bigint',
    responseHead: 'text', truncated: 'bigint', hash: 'hash', size: 'bigint',
  },
  sql: `INSERT INTO exchanges (host, key, started_at, serial, cycle, variant, purpose, url, address, protocol,
          request_head, request_body, status, response_head, truncated, content_hash, size)
        SELECT r.host, r.key, r.startedAt, r.serial, r.cycle, r.variant, r.purpose, r.url, r.address, r.protocol,
          r.requestHead, r.requestBody, r.status, r.responseHead, r.truncated, r.hash, r.size FROM rows r WHERE true
        ON CONFLICT DO NOTHING`,
};

type Ending = Pick<NewExchange, 'host' | 'key' | 'variant' | 'cycle' | 'replaces'> & { at: number };

const END: BulkStatement<Ending> = {
  columns: { host: 'text', key: 'text', variant: 'text', cycle: 'bigint', replaces: 'text', at: 'bigint' },
  sql: `UPDATE exchanges SET ended_at = r.at, ended_cycle = r.cycle FROM rows r
        WHERE exchanges.host = r.host AND exchanges.key = r.key AND exchanges.variant = r.variant
          AND exchanges.ended_at IS NULL AND exchanges.cycle <> r.cycle AND (r.replaces = 'all' OR ${LACKS_CONTENT})`,
};

/** A URL that lost its content in this commit. */
export type Removal = UrlKey & { cycle: number; at: number };

export async function writeExchanges(
  tx: Sql,
  rows: readonly NewExchange[],
  removed: readonly Removal[],
): Promise<void> {
  if (rows.length + removed.length === 0) return;
  const endings = new Map<string, Ending>();
  for (const row of rows) {
    const name = row.key + row.variant;
    if (row.replaces !== 'none' && endings.get(name)?.replaces !== 'all')
      endings.set(name, { ...row, at: row.startedAt });
  }
  for (const url of removed) endings.set(url.key, { ...url, variant: '', replaces: 'all' });
  await tx.bulk(END, [...endings.values()]);
  await tx.bulk(INSERT, rows);
}

const LATEST = `SELECT ${EXCHANGE_COLUMNS} FROM exchanges e WHERE e.host = ? AND e.key = ? AND e.variant = ''
  AND e.ended_at IS NULL ORDER BY e.started_at DESC, e.serial DESC LIMIT 50`;

/** A URL's latest current GETs, newest first. */
export const latestExchanges = (sql: Sql, { host, key }: UrlKey): Promise<Exchange[]> => sql.all(LATEST, [host, key]);

/** Null if it has been deleted meanwhile. */
export async function readRequestBody(sql: Sql, { host, key, startedAt, serial }: Exchange): Promise<Buffer | null> {
  const query =
    'SELECT request_body AS body FROM exchanges WHERE host = ? AND key = ? AND started_at = ? AND serial = ?';
  return (await sql.get<{ body: Buffer | null }>(query, [host, key, startedAt, serial]))?.body ?? null;
}

const DELETE = byKey(`DELETE FROM exchanges USING rows r WHERE exchanges.host = r.host AND exchanges.key = r.key
  RETURNING exchanges.key, content_hash AS hash`);

/** Resolves to their bodies. */
export async function deleteExchanges(tx: Sql, urls: readonly UrlKey[]): Promise<{ key: string; hash: string }[]> {
  const deleted = await tx.bulk<UrlKey, { key: string; hash: string | null }>(DELETE, urls);
  return deleted.flatMap(({ key, hash }) => (hash === null ? [] : { key, hash }));
}

export const hasExchanges = async (sql: Sql): Promise<boolean> =>
  (await sql.get('SELECT 1 AS found FROM exchanges LIMIT 1')) !== undefined;
