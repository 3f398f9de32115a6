import { createHash } from 'node:crypto';
import { closeSync, createReadStream, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { messageOf, TreadlightError } from '../../../core/errors.ts';
import { Drafts } from '../../../feature-support/drafts.ts';
import type { Codec } from '../../../http/codecs/codecs.ts';
import { MEDIA_HEAD_BYTES } from '../media-type.ts';

const SCRATCH = new Drafts('treadlight-media');

export function scratchError(error: unknown): TreadlightError {
  const message = `Cannot write media to ${tmpdir()} (${messageOf(error)}). Free space there, or set TMPDIR.`;
  return new TreadlightError('storage-full', message, { cause: error });
}

/** A private temporary folder. */
export function makeScratch(): string {
  const folder = join(tmpdir(), SCRATCH.newName());
  try {
    mkdirSync(folder, { mode: 0o700 });
    return folder;
  } catch (error) {
    throw scratchError(error);
  }
}

/** It never fails: what it leaves is swept later. */
export const removeScratch = (folder: string): Promise<void> =>
  rm(folder, { recursive: true, force: true }).catch(() => {});

export const removeSpool = (path: string): Promise<void> => removeScratch(dirname(path));

/** Removes the temporary folders of processes that have died. */
export const sweepScratch = (): Promise<void> => SCRATCH.clearAbandoned(tmpdir());

/** Takes a body into a temporary file, and hashes it on the way. The file is made by the first write. */
export class Spool extends Writable {
  path: string | null = null;
  size = 0;
  /** The first bytes, which tell its type. */
  head: Buffer = Buffer.alloc(0);
  readonly #hash = createHash('sha256');
  #descriptor: number | null = null;

  constructor() {
    super();
    // Its owner reads `errored` once the download has ended.
    this.on('error', () => {});
  }

  /** Written at once, so that no chunk waits in memory, and the file is whole when the download ends. */
  override _write(chunk: Buffer, _: string, done: (error?: Error) => void): void {
    try {
      this.path ??= join(makeScratch(), 'body');
      this.#descriptor ??= openSync(this.path, 'w');
      writeFileSync(this.#descriptor, chunk);
    } catch (error) {
      done(error instanceof TreadlightError ? error : scratchError(error));
      return;
    }
    if (this.size < MEDIA_HEAD_BYTES)
      this.head = Buffer.concat([this.head, chunk.subarray(0, MEDIA_HEAD_BYTES - this.size)]);
    this.size += chunk.length;
    this.#hash.update(chunk);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (this.#descriptor !== null) closeSync(this.#descriptor);
    this.#descriptor = null;
    done(error);
  }

  /** SHA-256 in hex. It may be asked for once. */
  digest(): string {
    return this.#hash.digest('hex');
  }

  /** Writes the body without its content coding to `into`, until that is past `maxBytes`. False if it is damaged. */
  async decode(codec: Codec, into: Spool, maxBytes: number): Promise<boolean> {
    const isWhole = await pipeline(createReadStream(this.path as string), codec.createDecoder(), async (chunks) => {
      for await (const chunk of chunks) {
        into.write(chunk);
        if (into.size > maxBytes || into.errored) return;
      }
    }).then(
      () => true,
      () => into.size > maxBytes,
    );
    into.destroy();
    if (into.errored) throw into.errored;
    return isWhole;
  }

  async discard(): Promise<void> {
    this.destroy();
    if (this.path !== null) await removeSpool(this.path);
  }
}
