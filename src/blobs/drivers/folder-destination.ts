import { type FileHandle, mkdir, open, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { folderError } from '../errors.ts';
import { syncFolder } from '../sync-folder.ts';
import { type Destination, newBlobName } from '../warc/writer.ts';

interface OpenFile {
  name: string;
  handle: FileHandle;
  durableLength: number;
}

/**
 * Appends to one file until it reaches `rotateBytes`. A file that has failed is never written again,
 * so whatever is torn can only be a tail. `directory` must be absolute.
 */
export function folderDestination(directory: string, owner: string, rotateBytes: number): Destination {
  let current: OpenFile | null = null;

  async function create(): Promise<OpenFile> {
    await makeDirectory(directory);
    const name = newBlobName(owner);
    return { name, handle: await open(join(directory, name), 'ax'), durableLength: 0 };
  }

  async function close(): Promise<void> {
    // All that was reported is synced, so a failure to close loses nothing.
    await current?.handle.close().catch(() => {});
    current = null;
  }

  async function commit(file: OpenFile, length: number): Promise<void> {
    const [{ size, nlink }] = await Promise.all([
      file.handle.stat(),
      file.handle.datasync(),
      file.durableLength === 0 && syncFolder(directory),
    ]);
    if (size !== length || nlink === 0) throw new Error(`another process has cut or removed ${file.name}`);
    file.durableLength = length;
    if (length >= rotateBytes) await close();
  }

  async function abandon(file: OpenFile): Promise<void> {
    await close();
    // If this fails too, the tail is cut when the worker's files are next recovered.
    await cutFile(join(directory, file.name), file.durableLength).catch(() => {});
  }

  return {
    async begin() {
      current ??= await create();
      const file = current;
      return {
        file: file.name,
        offset: file.durableLength,
        write: (pieces) => writeAll(file.handle, pieces),
        commit: (length) => commit(file, length),
        abandon: () => abandon(file),
      };
    },
    explain: (error) => folderError(error, directory),
    close,
  };
}

export async function cutFile(path: string, length: number): Promise<void> {
  if (length === 0) return rm(path, { force: true });
  const handle = await open(path, 'r+');
  try {
    if ((await handle.stat()).size <= length) return;
    await handle.truncate(length);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

/** A disk that fills up takes part of a write without complaint; writing the rest brings out the error. */
async function writeAll(handle: FileHandle, pieces: Buffer[]): Promise<void> {
  let { bytesWritten: skip } = await handle.writev(pieces);
  for (const piece of pieces) {
    if (skip < piece.length) await handle.appendFile(piece.subarray(skip));
    skip = Math.max(0, skip - piece.length);
  }
}

async function makeDirectory(directory: string): Promise<void> {
  const firstMade = await mkdir(directory, { recursive: true });
  if (firstMade === undefined) return;
  for (let made = directory; made.length >= firstMade.length; made = dirname(made)) await syncFolder(dirname(made));
}
