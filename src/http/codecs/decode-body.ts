import {
  type HeaderList,
  headerValue,
  headerValues,
  type RawResponse,
  type ResponseHead,
} from '../../core/response.ts';
import { codecFor, GZIP } from './codecs.ts';
import { isGzipAt, looksBinary, NO_BYTES } from './lenient.ts';

export interface DecodedBody {
  body: Buffer;
  /** The body then holds the first `maxBytes`, or nothing if that would be costly. */
  tooLarge: boolean;
  /** Some of the content is missing or may be wrong. */
  damaged: boolean;
  /** It is in a coding that is not supported, or corrupt from the start. It is then `damaged` too, and `body` is of no use. */
  unreadable: boolean;
  /** Whether the wire bytes really were compressed. */
  coded: boolean;
}

const MAX_LAYERS = 4;
/** Zstandard and `compress`, whose short streams can pass for text. */
const CODED_SIGNATURE = /^(?:28b52ffd|1f9d)/;
const TEXT_TYPE = /^(?:$|text\/|application\/(?:[\w.-]+\+)?(?:xml|json)\b)/i;

function labelsOf(headers: HeaderList): string[] {
  return [...headerValues(headers, 'content-encoding'), ...headerValues(headers, 'transfer-encoding')]
    .join(',')
    .toLowerCase()
    .split(/[\s,;"]+/)
    .filter((label) => !['', 'identity', 'none', 'chunked'].includes(label));
}

/** Labels are often nonsense, so an unknown one counts only if the bytes look compressed too. */
function isStillCoded(body: Buffer, promisesText: boolean): boolean {
  return CODED_SIGNATURE.test(body.toString('hex', 0, 4)) || (promisesText && looksBinary(body));
}

/**
 * Undoes a reply's compression as far as it can be read. The same input always gives the same result. Never throws.
 * The body may be a view of `scratch`, a buffer that the caller reuses to save allocations.
 */
export function decodeBody({ headers, wire }: RawResponse, maxBytes: number, scratch?: Buffer): DecodedBody {
  const stated = labelsOf(headers);
  const codecs = stated.map(codecFor).filter((codec) => codec !== undefined);
  const promisesText = (): boolean => TEXT_TYPE.test(headerValue(headers, 'content-type') ?? '');
  let body = wire;
  let damaged = false;
  let corrupt = false;
  let undone = 0;
  for (let layers = 0; layers < MAX_LAYERS && body.length > 0; layers++) {
    const codec = codecs.pop();
    // Without a label, gzip is undone only where text was promised: an archive stays an archive.
    if (codec === undefined && !(isGzipAt(body, 0) && promisesText())) break;
    const layer = (codec ?? GZIP).decode(body, maxBytes, body === wire ? scratch : undefined);
    if (layer === null) continue;
    damaged ||= layer.damaged;
    corrupt ||= layer.corrupt === true;
    undone++;
    body = layer.body;
    if (layer.tooLarge) {
      const stillCoded = codecs.length > 0 || isGzipAt(body, 0);
      return { body: stillCoded ? NO_BYTES : body, tooLarge: true, damaged, unreadable: false, coded: true };
    }
  }
  const tooLarge = body.length > maxBytes;
  const unreadable = body.length === 0 ? corrupt : undone < stated.length && isStillCoded(body, promisesText());
  damaged ||= unreadable;
  return { body: tooLarge ? body.subarray(0, maxBytes) : body, tooLarge, damaged, unreadable, coded: undone > 0 };
}

const ABOUT_THE_WIRE = ['content-encoding', 'transfer-encoding', 'content-length'];

/** A reply's head as it would be for the decoded body, or for another body of the type `contentType`. */
export function decodedHead({ status, statusText, headers }: ResponseHead, contentType?: string): ResponseHead {
  const dropped = contentType ? [...ABOUT_THE_WIRE, 'content-type'] : ABOUT_THE_WIRE;
  const kept = headers.filter((_, i) => !dropped.includes((headers[i - (i % 2)] as string).toLowerCase()));
  return { status, statusText, headers: contentType ? [...kept, 'Content-Type', contentType] : kept };
}
