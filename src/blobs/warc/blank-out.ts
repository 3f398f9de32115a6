import { open } from 'node:fs/promises';
import type { BlobLocation } from '../contract.ts';

/** A gzip header that announces a comment. */
const HEAD = Buffer.from([0x1f, 0x8b, 8, 0x10, 0, 0, 0, 0, 0, 0xff]);
/** The comment's end, an empty last block, and the checksum and size of nothing. */
const TAIL = Buffer.from([0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
const CHUNK_BYTES = 1024 * 1024;

/** Overwrites records with one gzip member of the same length that holds nothing, so the file stays valid. */
export async function blankOut(path: string, { offset, length }: BlobLocation): Promise<void> {
  const handle = await open(path, 'r+');
  try {
    const spaces = Buffer.alloc(Math.min(length, CHUNK_BYTES), ' ');
    const tailAt = offset + length - TAIL.length;
    await handle.write(HEAD, 0, HEAD.length, offset);
    for (let at = offset + HEAD.length; at < tailAt; ) {
      at += (await handle.write(spaces, 0, Math.min(spaces.length, tailAt - at), at)).bytesWritten;
    }
    await handle.write(TAIL, 0, TAIL.length, tailAt);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}
