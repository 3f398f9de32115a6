// Makes the WARC records of one exchange from its own heads and a body that it may share with others.
import { formatHttpHead } from '../../../blobs/warc/http-head.ts';
import { newRecordId, responseFields, type WarcFields } from '../../../blobs/warc/warc-record.ts';
import { mediaTypeOf } from '../../../core/content-type.ts';
import { headerValue, headerValues, type ResponseHead } from '../../../core/response.ts';
import { type BodySource, decodedBody, readResponse, withBody } from '../../../store/read/bodies.ts';
import {
  digestOf,
  type Entry,
  fullRecord,
  heldRecord,
  MAX_HELD_BYTES,
  REVISIT_PROFILES,
  readForDigests,
  UNPLACED,
} from '../../export/index.ts';
import { headOf, readRequestBody } from '../tables/exchanges.ts';
import type { Referent, StandingExchange } from './standing-exchanges.ts';

/** The bytes that a response record holds after its HTTP head. */
export interface Payload {
  /** Its content coding, or empty. */
  coding: string;
  size: number;
  /** Null for one that is too large to hold. */
  wire: Buffer | null;
  digest: string;
  /** Of the record that it was read for. */
  blockDigest: string;
}

/** The record that has a payload in full, for later ones to refer to. */
export interface Original {
  referent: Referent;
  payload: Promise<Payload>;
}

const codingOf = ({ headers }: ResponseHead): string => headerValues(headers, 'content-encoding').join().toLowerCase();

/** A reply whose body is stored decoded has its `Content-Encoding` renamed. */
const headBefore = (head: ResponseHead, { size, coding }: Pick<Payload, 'size' | 'coding'>): Buffer =>
  formatHttpHead(head, size, coding !== '');

const fits = (head: ResponseHead, { coding }: Pick<Payload, 'coding'>): boolean =>
  coding === '' || coding === codingOf(head);

function heldPayload(head: ResponseHead, wire: Buffer, coding: string): Payload {
  const blockDigest = digestOf([headBefore(head, { size: wire.length, coding }), wire]);
  return { coding, size: wire.length, wire, digest: digestOf([wire]), blockDigest };
}

/** A body is stored in the coding of the reply that first brought it. For a reply that had another, it is decoded. */
export async function readPayload(source: BodySource, exchange: StandingExchange): Promise<Payload> {
  const { hash } = exchange;
  const head = headOf(exchange);
  if (hash === null) return heldPayload(head, Buffer.alloc(0), '');
  if (exchange.size > MAX_HELD_BYTES) {
    const ownHead = (stored: ResponseHead, size: number): Buffer =>
      headBefore(head, { size, coding: codingOf(stored) });
    const body = await withBody(source, hash, (store, location) => readForDigests(store, location, ownHead));
    const { size, payloadDigest: digest, blockDigest } = body;
    const payload = { coding: codingOf(body.response), size, wire: null, digest, blockDigest };
    if (fits(head, payload)) return payload;
  }
  const stored = await readResponse(source, hash);
  const coding = codingOf(stored);
  return fits(head, { coding }) ? heldPayload(head, stored.wire, coding) : heldPayload(head, decodedBody(stored), '');
}

const referTo = ({ id, url, startedAt }: Referent, profile: string): WarcFields => ({
  'WARC-Type': 'revisit',
  'WARC-Profile': profile,
  'WARC-Refers-To': id,
  'WARC-Refers-To-Target-URI': url,
  'WARC-Refers-To-Date': new Date(startedAt).toISOString(),
});

async function requestOf(
  source: BodySource,
  exchange: StandingExchange,
  gzip: boolean,
): Promise<Pick<Entry, 'request' | 'post'>> {
  const { requestHead, variant } = exchange;
  if (requestHead === '') return {};
  const body = variant === '' ? null : await readRequestBody(source.sql, exchange);
  const block = [Buffer.from(requestHead, 'latin1'), ...(body ? [body] : [])];
  const fields = {
    'WARC-Type': 'request',
    'WARC-Record-ID': newRecordId(),
    'WARC-Date': new Date(exchange.startedAt).toISOString(),
    'WARC-Target-URI': exchange.url,
    'WARC-Concurrent-To': exchange.id,
    'WARC-Payload-Digest': body && digestOf([body]),
    'WARC-Block-Digest': digestOf(block),
    'Content-Type': 'application/http; msgtype=request',
  };
  const contentType = /^content-type: (.*)/im.exec(requestHead)?.[1] ?? '';
  return { request: (await heldRecord(fields, block, gzip)).bytes, post: body ? { contentType, body } : undefined };
}

/** `original` is an earlier record with the same body, or the exchange's own. */
export async function exchangeEntry(
  source: BodySource,
  exchange: StandingExchange,
  original: Original | null,
  gzip: boolean,
): Promise<Entry> {
  const { id, url, startedAt, status, address, confirms, truncated } = exchange;
  const head = headOf(exchange);
  const shared = await original?.payload;
  const isOriginal = original?.referent.id === id;
  // Replay tools put a revisit record's own headers before the original's payload, so the coding must agree.
  const isShared = shared !== undefined && (isOriginal || confirms !== undefined || fits(head, shared));
  const payload = isShared ? shared : await readPayload(source, exchange);
  const copies = isShared && !isOriginal ? original?.referent : undefined;
  const revisit = confirms
    ? referTo(confirms, REVISIT_PROFILES.notModified)
    : copies && referTo(copies, REVISIT_PROFILES.samePayload);
  const httpHead = confirms ? formatHttpHead(head, 0) : headBefore(head, payload);
  const fields: WarcFields = {
    ...responseFields({ url, fetchedAt: startedAt, address, truncated: false }),
    'WARC-Record-ID': id,
    'WARC-Protocol': exchange.protocol,
    // The body of an error may also have been cut off at our own limit.
    'WARC-Truncated': truncated ? (status < 300 ? 'disconnect' : 'unspecified') : null,
    ...revisit,
    'WARC-Payload-Digest': payload.digest,
    'WARC-Block-Digest': revisit ? digestOf([httpHead]) : payload.blockDigest,
  };
  const body = { ...payload, head: httpHead, response: head };
  const record = await (revisit
    ? heldRecord(fields, [httpHead], gzip)
    : fullRecord(source, exchange.hash ?? '', fields, body, gzip));
  const mime = revisit ? 'warc/revisit' : mediaTypeOf(headerValue(head.headers, 'content-type'));
  return {
    ...record,
    ...(await requestOf(source, exchange, gzip)),
    capture: { url, fetchedAt: startedAt, mime, status, digest: payload.digest, ...UNPLACED },
    isSuperseded: exchange.isSuperseded || copies?.url === url,
  };
}
