import { createHash, hash as digest } from 'node:crypto';
import { closeSync, createReadStream, mkdtempSync, openSync, writeFileSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { messageOf, TreadlightError } from '../../../core/errors.ts';
import { isKnownDead } from '../../../engine/worker/identity.ts';
import type { Codec } from '../../../http/codecs/codecs.ts';
import type { WorkerIdentity } from '../../../store/frontier/workers.ts';

const FOLDER_NAME = /^treadlight-media-([\da-f]{8})-(\d+)-(\d*)-\w{6}$/;
/** For folders whose process cannot be seen from here, such as those of a container's earlier life. */
const ABANDONED_AFTER_MS = 24 * 3_600_000;
const HEAD_BYTES = 8192;

const tagOf = (machine: string): string => digest('sha256', machine, 'hex').slice(0, 8);

export function scratchError(error: unknown): TreadlightError {
  const message = `Cannot write media to ${tmpdir()} (${messageOf(error)}). Free space there, or set TMPDIR.`;
  return new TreadlightError('storage-full', message, { cause: error });
}

/** A private temporary folder. Its name tells `sweepScratch` whose it is. */
export function makeScratch({ machine, pid, processStart }: WorkerIdentity): string {
  try {
    return mkdtempSync(join(tmpdir(), `treadlight-media-${tagOf(machine)}-${pid}-${processStart ?? ''}-`));
  } catch (error) {
    throw scratchError(error);
  }
}

/** It never fails: what it leaves is swept later. */
export const removeScratch = (folder: string): Promise<void> =>
  rm(folder, { recursive: true, force: true }).catch(() => {});

export const removeSpool = (path: string): Promise<void> => removeScratch(dirname(path));

/** Removes the temporary folders of processes that have died. */
export async function sweepScratch(self: WorkerIdentity): Promise<void> {
  for (const name of await readdir(tmpdir()).catch(() => [])) {
    const [, tag, pid, start] = FOLDER_NAME.exec(name) ?? [];
    if (!tag) continue;
    const folder = join(tmpdir(), name);
    const isAbandoned =
      tag === tagOf(self.machine)
        ? isKnownDead({ ...self, pid: Number(pid), processStart: start || null }, self)
        : Date.now() - ((await stat(folder).catch(() => null))?.mtimeMs ?? 0) > ABANDONED_AFTER_MS;
    if (isAbandoned) await removeScratch(folder);
  }
}

/** Takes a body into a temporary file, and hashes it on the way. The file is made by the first write. */
export class Spool extends Writable {
  path: string | null = null;
  size = 0;
  /** The first bytes, which tell its type. */
  head: Buffer = Buffer.alloc(0);
  readonly #identity: WorkerIdentity;
  readonly #hash = createHash('sha256');
  #descriptor: number | null = null;

  constructor(identity: WorkerIdentity) {
    super();
    this.#identity = identity;
    // Its owner reads `errored` once the download has ended.
    this.on('error', () => {});
  }

  /** Written at once, so that no chunk waits in memory, and the file is whole when the download ends. */
  override _write(chunk: Buffer, _: string, done: (error?: Error) => void): void {
    try {
      this.path ??= join(makeScratch(this.#identity), 'body');
      this.#descriptor ??= openSync(this.path, 'w');
      writeFileSync(this.#descriptor, chunk);
    } catch (error) {
      done(error instanceof TreadlightError ? error : scratchError(error));
      return;
    }
    if (this.size < HEAD_BYTES) this.head = Buffer.concat([this.head, chunk.subarray(0, HEAD_BYTES - this.size)]);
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
