import { promisify } from 'node:util';
import { constants, crc32, gzip } from 'node:zlib';

const gzipOffThread = promisify(gzip);

/** Magic number, deflate, no flags, no time, unknown system (RFC 1952). */
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
const LARGEST_STORED_BLOCK = 0xffff;
const EMPTY_LAST_BLOCK = [1, 0, 0, 0xff, 0xff];

/** Frames bytes as a gzip member of stored blocks (RFC 1951, 3.2.4), without compressing or copying them. */
export class StoredMember {
  #checksum = 0;
  #length = 0;
  #begun = false;

  /** The next pieces of the member. They share memory with `content`. */
  add(content: readonly Buffer[]): Buffer[] {
    const pieces: Buffer[] = this.#begun ? [] : [GZIP_HEADER];
    this.#begun = true;
    for (const bytes of content) {
      // zlib answers an unallocated buffer with the initial checksum, not the running one.
      if (bytes.length === 0) continue;
      this.#checksum = crc32(bytes, this.#checksum);
      this.#length += bytes.length;
      for (let at = 0; at < bytes.length; at += LARGEST_STORED_BLOCK) {
        const block = bytes.subarray(at, at + LARGEST_STORED_BLOCK);
        const header = Buffer.allocUnsafe(5);
        header[0] = 0;
        header.writeUInt16LE(block.length, 1);
        header.writeUInt16LE(block.length ^ 0xffff, 3);
        pieces.push(header, block);
      }
    }
    return pieces;
  }

  /** Like `add`, and closes the member. */
  end(content: readonly Buffer[]): Buffer[] {
    const pieces = this.add(content);
    const trailer = Buffer.allocUnsafe(13);
    trailer.set(EMPTY_LAST_BLOCK);
    trailer.writeUInt32LE(this.#checksum, 5);
    trailer.writeUInt32LE(this.#length % 2 ** 32, 9);
    pieces.push(trailer);
    return pieces;
  }
}

/** One gzip member, in pieces. Content that is compressed already is only framed. */
export async function gzipMember(content: readonly Buffer[], alreadyCompressed: boolean): Promise<Buffer[]> {
  if (alreadyCompressed) return new StoredMember().end(content);
  const whole = Buffer.concat(content);
  // Each full output chunk costs a turn of the event loop, so size it for the usual page to need one.
  const chunkSize = 1024 + Math.floor(whole.length / 3);
  return [await gzipOffThread(whole, { level: constants.Z_BEST_SPEED, chunkSize })];
}
