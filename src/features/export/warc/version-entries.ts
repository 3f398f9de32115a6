// Where no exchanges were recorded, a WARC has a record for each version, made from its stored body.
import { type Exchange, responseFields, type WarcFields } from '../../../blobs/warc/warc-record.ts';
import { mayBePage, mediaTypeOf } from '../../../core/content-type.ts';
import { readAhead } from '../../../core/read-ahead.ts';
import { type BodySource, withBody } from '../../../store/read/bodies.ts';
import { type Selection, selectedRow, selectedRows } from '../../../store/read/selection.ts';
import type { UrlRow } from '../../../store/read/url-rows.ts';
import { parseUrl } from '../../../url/parse-url.ts';
import type { Capture } from './cdxj.ts';
import {
  type Entry,
  type EntryOptions,
  fullRecord,
  heldRecord,
  MAX_HELD_BYTES,
  REVISIT_PROFILES,
  UNPLACED,
} from './entry.ts';
import { digestOf, readForDigests, readWhole } from './warc-body.ts';

export const capturedAt = (row: UrlRow): number => row.changed_at ?? row.fetched_at ?? 0;

/**
 * A body is stored once, with the record of the request that first brought it. If that was for this page, it has the
 * request URL that answered, which a redirect may have changed. Its address holds only for that very request.
 */
function exchangeOf(row: UrlRow, stored: Exchange): Exchange {
  const fetchedAt = capturedAt(row);
  // A route was never part of a request.
  const url = row.url.split('#')[0] as string;
  const isSamePage = stored.url === url || parseUrl(stored.url)?.key === row.key;
  const isSameRequest = isSamePage && stored.fetchedAt === fetchedAt;
  return {
    url: isSamePage ? stored.url : url,
    fetchedAt,
    address: isSameRequest ? stored.address : null,
    truncated: row.reason === 'truncated' || (isSameRequest && stored.truncated),
  };
}

/** With a `selection`, a duplicate whose original is in that too becomes a revisit record. */
export async function versionEntry(
  source: BodySource,
  selection: Selection | null,
  row: UrlRow,
  gzip: boolean,
): Promise<Entry> {
  // A WARC holds what the server sent, and not what was rendered from it.
  const hash = row.reply_hash ?? (row.content_hash as string);
  // Pages have a limit of their own, and are worth compressing.
  const isLarge = (row.size ?? 0) > MAX_HELD_BYTES && !mayBePage(mediaTypeOf(row.content_type));
  const { body, location } = await withBody(source, hash, async (store, location) => ({
    body: await (isLarge ? readForDigests : readWhole)(store, location),
    location,
  }));
  const { response, head, payloadDigest: digest } = body;
  const { host, key } = location;
  const isCopy = host !== null && key !== null && (host !== row.host || key !== row.key);
  const owner = isCopy && selection ? await selectedRow(source.sql, selection, { host, key }) : undefined;
  // A revisit record is only of use when its original is in the same export.
  const original = owner?.content_hash === hash && owner.reply_hash === null ? owner : undefined;
  const exchange = exchangeOf(row, body.stored);
  const fields: WarcFields = {
    ...responseFields(exchange),
    ...(original && {
      'WARC-Type': 'revisit',
      'WARC-Profile': REVISIT_PROFILES.samePayload,
      'WARC-Refers-To-Target-URI': exchangeOf(original, body.stored).url,
      'WARC-Refers-To-Date': new Date(capturedAt(original)).toISOString(),
    }),
    'WARC-Payload-Digest': digest,
    'WARC-Block-Digest': original ? digestOf([head]) : body.blockDigest,
  };
  const capture: Capture = {
    url: exchange.url,
    fetchedAt: exchange.fetchedAt,
    mime: original ? 'warc/revisit' : row.content_type,
    status: response.status,
    digest,
    ...UNPLACED,
  };
  const record = await (original ? heldRecord(fields, [head], gzip) : fullRecord(source, hash, fields, body, gzip));
  return { ...record, capture };
}

export async function* versionEntries(
  source: BodySource,
  selection: Selection,
  { gzip, onPage }: EntryOptions,
): AsyncGenerator<Entry> {
  async function* rows(): AsyncGenerator<UrlRow> {
    for await (const page of selectedRows(source.sql, selection)) {
      for (const row of page.filter(({ content_hash }) => content_hash)) {
        if (row.kind === 'page') await onPage?.(row, capturedAt(row));
        yield row;
      }
    }
  }
  yield* readAhead(rows(), (row) => versionEntry(source, selection, row, gzip));
}
