import { randomUUID } from 'node:crypto';
import type { BodyRecord } from '../contract.ts';

/** Named fields of a WARC header. Those without a value are left out. */
export type WarcFields = Record<string, string | null | undefined>;

export const RECORD_END: Buffer = Buffer.from('\r\n\r\n');

export function newRecordId(): string {
  return `<urn:uuid:${randomUUID()}>`;
}

/** What a response record says of its request. */
export type Exchange = Pick<BodyRecord, 'url' | 'fetchedAt' | 'address' | 'truncated'>;

/** The fields of a response record. Spread others over them to add digests or to make a revisit record. */
export function responseFields(exchange: Exchange): WarcFields {
  return {
    'WARC-Type': 'response',
    'WARC-Record-ID': newRecordId(),
    'WARC-Date': new Date(exchange.fetchedAt).toISOString(),
    'WARC-Target-URI': exchange.url,
    'WARC-IP-Address': exchange.address,
    'WARC-Truncated': exchange.truncated ? 'disconnect' : null,
    'Content-Type': 'application/http; msgtype=response',
  };
}

/** Reads back what `responseFields` gave. */
export function parseExchange(header: string): Exchange {
  const field = (name: string): string | null => new RegExp(`^${name}: (.*)$`, 'm').exec(header)?.[1] ?? null;
  return {
    url: field('WARC-Target-URI') ?? '',
    fetchedAt: Date.parse(field('WARC-Date') ?? ''),
    address: field('WARC-IP-Address'),
    truncated: field('WARC-Truncated') !== null,
  };
}

/** What comes before a block of `blockLength` bytes. `RECORD_END` comes after it. */
export function warcHeader(fields: WarcFields, blockLength: number): Buffer {
  let text = 'WARC/1.1\r\n';
  for (const [name, value] of Object.entries(fields)) {
    if (value) text += `${name}: ${value.replace(/\p{Cc}/gu, encodeURIComponent)}\r\n`;
  }
  return Buffer.from(`${text}Content-Length: ${blockLength}\r\n\r\n`);
}

/** A whole WARC 1.1 record of any type, in pieces, so that the block is not copied. */
export function warcRecord(fields: WarcFields, block: readonly Buffer[]): Buffer[] {
  return [warcHeader(fields, lengthOf(block)), ...block, RECORD_END];
}

export function lengthOf(pieces: readonly Buffer[]): number {
  return pieces.reduce((sum, piece) => sum + piece.length, 0);
}
