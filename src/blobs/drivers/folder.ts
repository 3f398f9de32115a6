import { closeSync, fstatSync, openSync, read } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../core/errors.ts';
import type { BlobLocation, BlobStore } from '../contract.ts';
import { fileReadError, folderError } from '../errors.ts';
import { syncFolder } from '../sync-folder.ts';
import { readRecord, streamRecord } from '../warc/read-record.ts';
import { checkedName, createWriter, type Destination, isBlobName, newBlobName } from '../warc/writer.ts';

const DEFAULT_ROTATE_BYTES = 256 * 1024 * 1024;

const readAt = promisify(read);

function checkHolds(size: number, { offset, length }: BlobLocation): void {
  if (size < offset + length) throw new Error(`the file is cut short, at ${size} bytes`);
}

/** Only the read waits for the disk. For the other calls, a trip to the thread pool would cost more than they do. */
async function readMember(path: string, location: BlobLocation): Promise<Buffer> {
  const fd = openSync(path, 'r');
  try {
    checkHolds(fstatSync(fd).size, location);
    const member = Buffer.allocUnsafe(location.length);
    return member.subarray(0, (await readAt(fd, member, 0, member.length, location.offset)).bytesRead);
  } finally {
    closeSync(fd);
  }
}

/** WARC files in one folder, which is made by the first write. A file is closed once it reaches `rotateBytes`. */
export function openFolderBlobs(directory: string, { rotateBytes = DEFAULT_ROTATE_BYTES } = {}): BlobStore {
  const root = resolve(directory);
  const pathOf = (file: string): string => join(root, checkedName(file));

  /** `use` takes over the handle, unless it fails. */
  async function withRecord<T>(location: BlobLocation, use: (handle: FileHandle) => Promise<T>): Promise<T> {
    const path = pathOf(location.file);
    let handle: FileHandle | undefined;
    try {
      handle = await open(path);
      checkHolds((await handle.stat()).size, location);
      return await use(handle);
    } catch (error) {
      await handle?.close();
      throw fileReadError(error, path);
    }
  }

  const readRecordBytes: BlobStore['readRecordBytes'] = (location) =>
    withRecord(location, async (handle) =>
      handle.createReadStream({ start: location.offset, end: location.offset + location.length - 1 }),
    );

  function unlessMissing(error: unknown): null {
    if (codeOf(error) === 'ENOENT') return null;
    throw folderError(error, root);
  }

  async function truncate(file: string, length: number): Promise<void> {
    await truncateFile(pathOf(file), length).catch(unlessMissing);
  }

  return {
    commitIntervalMs: 250,
    openWriter: (owner) => createWriter(folderDestination(root, owner, rotateBytes)),
    async read(location) {
      const path = pathOf(location.file);
      try {
        return await readRecord(await readMember(path, location), location);
      } catch (error) {
        throw fileReadError(error, path);
      }
    },
    readRecordBytes,
    openBody: async (location) => streamRecord(await readRecordBytes(location), location),
    async *list(prefix = '') {
      const names = (await readdir(root).catch(unlessMissing)) ?? [];
      for (const name of names.filter((each) => isBlobName(each) && each.startsWith(prefix)).sort()) {
        const stats = await stat(join(root, name)).catch(unlessMissing);
        if (stats?.isFile()) yield { name, length: stats.size, modifiedAt: Math.floor(stats.mtimeMs) };
      }
    },
    truncate,
    async erase(ranges) {
      for (const range of ranges) await blankOut(pathOf(range.file), range).catch(unlessMissing);
      return 0;
    },
    remove: (file) => truncate(file, 0),
    close: async () => {},
  };
}

interface OpenFile {
  name: string;
  handle: FileHandle;
  durableLength: number;
}

/**
 * Appends to one file until it reaches `rotateBytes`. A file that has failed is never written again,
 * so a partial record can only be at its end. `directory` must be absolute.
 */
function folderDestination(directory: string, owner: string, rotateBytes: number): Destination {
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

  return {
    async begin() {
      current ??= await create();
      const file = current;
      return {
        file: file.name,
        offset: file.durableLength,
        write: (pieces) => writeAll(file.handle, pieces),
        commit: (length) => commit(file, length),
        async abandon() {
          await close();
          // If this fails too, the tail is truncated when the worker's files are next recovered.
          await truncateFile(join(directory, file.name), file.durableLength).catch(() => {});
        },
      };
    },
    toError: (error) => folderError(error, directory),
    close,
  };
}

async function truncateFile(path: string, length: number): Promise<void> {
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

/** A gzip header that announces a comment, which pads a blank member to any length. */
const BLANK_HEAD = Buffer.from([0x1f, 0x8b, 8, 0x10, 0, 0, 0, 0, 0, 0xff]);
/** The comment's end, an empty last block, and the checksum and size of nothing. */
const BLANK_TAIL = Buffer.from([0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
const CHUNK_BYTES = 1024 * 1024;

/** Overwrites records with one gzip member of the same length that holds nothing, so the file stays valid. */
async function blankOut(path: string, { offset, length }: BlobLocation): Promise<void> {
  const handle = await open(path, 'r+');
  try {
    const spaces = Buffer.alloc(Math.min(length, CHUNK_BYTES), ' ');
    const tailAt = offset + length - BLANK_TAIL.length;
    await handle.write(BLANK_HEAD, 0, BLANK_HEAD.length, offset);
    for (let at = offset + BLANK_HEAD.length; at < tailAt; ) {
      at += (await handle.write(spaces, 0, Math.min(spaces.length, tailAt - at), at)).bytesWritten;
    }
    await handle.write(BLANK_TAIL, 0, BLANK_TAIL.length, tailAt);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}
