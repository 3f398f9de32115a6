import { mkdir, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Writable } from 'node:stream';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import { Drafts } from '../../feature-support/drafts.ts';

/** One output that is being written. Calls come one at a time, and the last is `commit` or `abort`. */
export interface Sink {
  /** Whether a reader may leave early, which ends the export quietly. */
  isPipe?: boolean;
  /** Resolves when there is room for more. */
  write(bytes: Uint8Array): Promise<void>;
  /** Makes the whole output appear under its name. */
  commit(): Promise<void>;
  /** Leaves whatever had that name before. */
  abort(): Promise<void>;
}

/** `openFile`, or the same for an object store. */
export type Opener = (name: string) => Promise<Sink>;

export interface Destination {
  /** The size that a part stays under, unless one record alone is larger. */
  splitSize?: number;
  /** Parts count from 1. */
  nameOf(part: number): string;
  open: Opener;
}

/** Whether the reader has gone, as `head` does. */
export const isClosedPipe = (error: unknown): boolean =>
  ['EPIPE', 'ERR_STREAM_DESTROYED', 'ERR_STREAM_PREMATURE_CLOSE'].includes(codeOf(error));

/** Turns a system error into one that names the path and the remedy. */
export function writeFailure(path: string, error: unknown): unknown {
  if (isClosedPipe(error) || error instanceof TreadlightError) return error;
  const isFull = ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error));
  const remedy = isFull ? 'free some space, or choose another --out' : 'choose another --out';
  const message = `Cannot write ${JSON.stringify(path)} (${codeOf(error) || messageOf(error)}); ${remedy}.`;
  return new TreadlightError(isFull ? 'storage-full' : 'invalid-file', message, { cause: error });
}

export const EXPORT_DRAFTS = new Drafts('.treadlight', '.tmp');

/** A name in the same folder, so that a rename is atomic. */
export const temporaryBeside = (path: string): string => join(dirname(path), EXPORT_DRAFTS.newName());

/** Writes beside the file and renames at the end. A pipe or device is written in place, and a symbolic link followed. */
export async function openFile(path: string, clearsDrafts = true): Promise<Sink> {
  const fail = (error: unknown): never => {
    throw writeFailure(path, error);
  };
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory() || /[\\/]$/.test(path)) {
    throw new TreadlightError('invalid-file', `${JSON.stringify(path)} is a folder; give --out the name of a file.`);
  }
  const target = existing?.isFile() ? await realpath(path).catch(fail) : path;
  const temporary = existing && !existing.isFile() ? undefined : temporaryBeside(target);
  await mkdir(dirname(target), { recursive: true }).catch(fail);
  if (temporary && clearsDrafts) await EXPORT_DRAFTS.clearAbandoned(dirname(target));
  const file = await open(temporary ?? target, temporary ? 'wx' : 'w', existing && existing.mode & 0o777).catch(fail);
  return {
    isPipe: !temporary,
    write: (bytes) => file.writeFile(bytes).catch(fail),
    async commit() {
      if (temporary) await file.sync().catch(fail);
      await file.close().catch(fail);
      if (temporary) await rename(temporary, target).catch(fail);
    },
    async abort() {
      await file.close().catch(() => {});
      if (temporary) await rm(temporary, { force: true });
    },
  };
}

/** A stream such as standard output, which is left open. */
export function streamSink(stream: Writable): Sink {
  // Errors arrive through the callback of `write`. The event follows later, so after a failure the listener stays.
  const ignore = (): void => {};
  stream.on('error', ignore);
  let failed = false;
  const release = async (): Promise<void> => {
    if (!failed) stream.off('error', ignore);
  };
  return {
    isPipe: true,
    write: (bytes) =>
      new Promise((resolve, reject) => {
        const settle = (error?: Error | null): void => {
          stream.off('close', onClose);
          failed ||= Boolean(error);
          if (error) reject(error);
          else resolve();
        };
        const onClose = (): void => settle(stream.errored ?? Object.assign(new Error('closed'), { code: 'EPIPE' }));
        stream.once('close', onClose);
        stream.write(bytes, settle);
      }),
    commit: release,
    abort: release,
  };
}
