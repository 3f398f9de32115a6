import { type HeaderList, headerValues, type RawResponse } from '../../core/response.ts';
import { codecFor } from '../../http/codecs/codecs.ts';

/** The crawler reads mislabelled, layered and broken compression that other WARC readers do not. Such a body is stored decoded. */
function isCodedAsLabelled(headers: HeaderList, wire: Buffer, decoded: Buffer): boolean {
  const label = (name: string): string => headerValues(headers, name).join().toLowerCase();
  if (wire.length < 6 || !['', 'chunked'].includes(label('transfer-encoding'))) return false;
  const coding = label('content-encoding');
  const codec = codecFor(coding);
  return codec?.name === coding && codec.isPortable(wire, decoded);
}

/** Picks the wire bytes or the decoded ones to store. Holding both until the commit would double the cost of garbage collection. */
export function bodyToStore(
  { headers, wire }: Pick<RawResponse, 'headers' | 'wire'>,
  decoded: { body: Buffer; coded: boolean },
  truncated: boolean,
): { bytes: Buffer; coded: boolean } {
  const coded = decoded.coded && !truncated && isCodedAsLabelled(headers, wire, decoded.body);
  // Unpacked bytes may lie in a buffer that the next page reuses.
  return { bytes: coded || !decoded.coded ? wire : Buffer.from(decoded.body), coded };
}
