import { createHash } from 'node:crypto';
import type { BlobLocation, BlobStore } from '../../../blobs/contract.ts';
import { StoredMember } from '../../../blobs/warc/gzip-member.ts';
import { formatHttpHead } from '../../../blobs/warc/http-head.ts';
import { type Exchange, parseExchange, RECORD_END } from '../../../blobs/warc/warc-record.ts';
import { headerValue, type ResponseHead } from '../../../core/response.ts';

/** What a WARC record says of a body before the body comes. */
export interface WarcBody {
  /** The request that first brought these bytes, which may have been for another URL. */
  stored: Exchange;
  response: ResponseHead;
  head: Buffer;
  size: number;
  /** Null for a body that was not kept in memory. */
  wire: Buffer | null;
  payloadDigest: string;
  blockDigest: string;
}

export function digestOf(pieces: readonly Buffer[]): string {
  const hash = createHash('sha256');
  for (const piece of pieces) hash.update(piece);
  return `sha256:${hash.digest('hex')}`;
}

export async function readWhole(store: BlobStore, location: BlobLocation): Promise<WarcBody> {
  const { warcHeader, wire, ...response } = await store.read(location);
  const head = formatHttpHead(response, wire.length);
  const [payloadDigest, blockDigest] = [digestOf([wire]), digestOf([head, wire])];
  return { stored: parseExchange(warcHeader), response, head, size: wire.length, wire, payloadDigest, blockDigest };
}

/** The digests come first in a record, so a large body is read twice instead of being held. */
export async function readForDigests(
  store: BlobStore,
  location: BlobLocation,
  headOf: (stored: ResponseHead, size: number) => Buffer = formatHttpHead,
): Promise<WarcBody> {
  const { warcHeader, head: response, body } = await store.openBody(location);
  const size = Number(headerValue(response.headers, 'content-length'));
  const head = headOf(response, size);
  const [payload, block] = [createHash('sha256'), createHash('sha256').update(head)];
  for await (const chunk of body) for (const hash of [payload, block]) hash.update(chunk);
  const [payloadDigest, blockDigest] = [`sha256:${payload.digest('hex')}`, `sha256:${block.digest('hex')}`];
  return { stored: parseExchange(warcHeader), response, head, size, wire: null, payloadDigest, blockDigest };
}

/** A whole record. With `gzip` it is framed but not compressed, since large files seldom shrink. */
export async function* streamedRecord(
  heads: Buffer[],
  open: () => Promise<AsyncIterable<Buffer>>,
  gzip: boolean,
): AsyncGenerator<Buffer> {
  const member = gzip ? new StoredMember() : null;
  yield Buffer.concat(member?.add(heads) ?? heads);
  for await (const chunk of await open()) yield member ? Buffer.concat(member.add([chunk])) : chunk;
  yield Buffer.concat(member?.end([RECORD_END]) ?? [RECORD_END]);
}
