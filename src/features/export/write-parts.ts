import { type Destination, isClosedPipe, type Sink } from './destination.ts';
import type { Written } from './types.ts';

/** Turns items into the bytes of one whole file, which it hands to the `emit` that it was made with. */
export interface Encoder<T> {
  /** Takes the item, unless the finished file would then pass `maxBytes`. */
  add(item: T, maxBytes: number): boolean;
  finish?(): void;
}
/** A stream is written out before the next item is taken. */
export type Emit = (bytes: Uint8Array | AsyncIterable<Uint8Array>) => void;

const WRITE_SIZE = 64 * 1024;

/** Streams items into one or more whole files, taking the next item only when the output has room. */
export async function writeParts<T>(
  items: AsyncIterable<T> | Iterable<T>,
  newEncoder: (emit: Emit, name: string) => Encoder<T>,
  destination: Destination,
): Promise<Written> {
  const written: Written = { records: 0, files: [], cutShort: false };
  const { splitSize = Number.POSITIVE_INFINITY } = destination;
  let pending: Parameters<Emit>[0][] = [];
  let pendingBytes = 0;
  let sink: Sink | undefined;
  const emit: Emit = (bytes) => {
    pending.push(bytes);
    pendingBytes += bytes instanceof Uint8Array ? bytes.length : WRITE_SIZE;
  };
  const write = async (bytes: Uint8Array): Promise<void> => {
    try {
      if (bytes.length > 0) await sink?.write(bytes);
    } catch (error) {
      // Checked here, since the same code from the store or from S3 is a failure.
      written.cutShort = sink?.isPipe === true && isClosedPipe(error);
      throw error;
    }
  };
  const flush = async (): Promise<void> => {
    const pieces = pending;
    const gathered: Uint8Array[] = [];
    [pending, pendingBytes] = [[], 0];
    for (const piece of pieces) {
      if (piece instanceof Uint8Array) gathered.push(piece);
      else for await (const chunk of piece) await write(Buffer.concat([...gathered.splice(0), chunk]));
    }
    await write(Buffer.concat(gathered));
  };
  const currentName = (): string => destination.nameOf(written.files.length + 1);
  const begin = async (): Promise<Encoder<T>> => {
    sink = await destination.open(currentName());
    return newEncoder(emit, currentName());
  };
  const end = async (encoder: Encoder<T>): Promise<void> => {
    encoder.finish?.();
    await flush();
    await sink?.commit();
    sink = undefined;
    written.files.push(currentName());
  };

  try {
    let encoder = await begin();
    for await (const item of items) {
      if (!encoder.add(item, written.records === 0 ? Number.POSITIVE_INFINITY : splitSize)) {
        await end(encoder);
        encoder = await begin();
        encoder.add(item, Number.POSITIVE_INFINITY);
      }
      written.records++;
      if (pendingBytes >= WRITE_SIZE) await flush();
    }
    await end(encoder);
  } catch (error) {
    await sink?.abort().catch(() => {});
    if (!written.cutShort) throw error;
  }
  return written;
}

/** An encoder for formats that are a header followed by each item's own text. */
export function sequenceEncoder<T>(emit: Emit, header: string, encode: (item: T) => string): Encoder<T> {
  let size = Buffer.byteLength(header);
  emit(Buffer.from(header));
  return {
    add(item, maxBytes) {
      const bytes = Buffer.from(encode(item));
      if (size + bytes.length > maxBytes) return false;
      size += bytes.length;
      emit(bytes);
      return true;
    },
  };
}
