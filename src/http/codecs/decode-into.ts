import type { Transform } from 'node:stream';
import { constants, createBrotliDecompress, createGunzip } from 'node:zlib';

/** What `gunzipSync` itself drives. It is not public, so it is looked for, and done without if it is missing. */
interface Engine extends Transform {
  _handle?: {
    reset(): void;
    writeSync?(
      flush: number,
      input: Buffer,
      start: number,
      length: number,
      output: Buffer,
      at: number,
      room: number,
    ): void;
  };
  /** The room left in the output, and the bytes left in the input. */
  _writeState?: Uint32Array;
}

/**
 * Gives a function that unpacks a flawless stream into `output`. It gives null for any other input, and when that does
 * not fit. `gunzipSync` makes an engine and a buffer for each call, and collecting those is a tenth of the cost of a page.
 */
function decoderInto(createEngine: () => Engine, finish: number): (input: Buffer, output: Buffer) => Buffer | null {
  let engine: Engine | undefined;
  return (input, output) => {
    // A fault in the input destroys the engine, and is reported later as an event.
    if (!engine || engine.destroyed) engine = createEngine().on('error', () => {});
    const { _handle: handle, _writeState: left } = engine;
    if (!handle?.writeSync || !left) return null;
    handle.reset();
    handle.writeSync(finish, input, 0, input.length, output, 0, output.length);
    if (engine.destroyed || left[0] === 0 || left[1] !== 0) return null;
    return output.subarray(0, output.length - (left[0] as number));
  };
}

export const gunzipInto = decoderInto(createGunzip, constants.Z_FINISH);
export const decodeBrotliInto = decoderInto(createBrotliDecompress, constants.BROTLI_OPERATION_FINISH);
