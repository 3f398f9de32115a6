import { type HeaderList, headerValues, type RawResponse } from '../../core/response.ts';

/** The crawler reads mislabelled, layered and broken compression that other WARC readers do not. That is kept decoded. */
function isCodedAsLabelled(headers: HeaderList, wire: Buffer, decoded: Buffer): boolean {
  const label = (name: string): string => headerValues(headers, name).join().toLowerCase();
  if (wire.length < 6 || !['', 'chunked'].includes(label('transfer-encoding'))) return false;
  const signature = wire.readUInt16BE(0);
  const isGzip = signature === 0x1f8b;
  const isZlib = wire[0] === 0x78 && signature % 31 === 0;
  switch (label('content-encoding')) {
    case 'gzip':
      return isGzip && wire.readUInt32LE(wire.length - 4) === decoded.length;
    case 'deflate':
      return isZlib;
    case 'br':
      return !isGzip && !isZlib;
    default:
      return false;
  }
}

/** The one form of a body that waits for the commit. Holding both would double the cost of garbage collection. */
export function bodyToStore(
  { headers, wire }: Pick<RawResponse, 'headers' | 'wire'>,
  decoded: { body: Buffer; coded: boolean },
  truncated: boolean,
): { bytes: Buffer; coded: boolean } {
  const coded = decoded.coded && !truncated && isCodedAsLabelled(headers, wire, decoded.body);
  // Unpacked bytes may lie in a buffer that the next page reuses.
  return { bytes: coded || !decoded.coded ? wire : Buffer.from(decoded.body), coded };
}
