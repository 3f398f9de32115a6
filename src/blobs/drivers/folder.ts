import { type FileHandle, open, readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import type { BlobLocation, BlobStore } from '../contract.ts';
import { fileReadError, folderError } from '../errors.ts';
import { blankOut } from '../warc/blank-out.ts';
import { readRecord, streamRecord } from '../warc/read-record.ts';
import { checkedName, createWriter, isBlobName } from '../warc/writer.ts';
import { cutFile, folderDestination } from './folder-destination.ts';

export interface FolderOptions {
  /** A file is closed after the append that brings it to this size. */
  rotateBytes?: number;
}

const DEFAULT_ROTATE_BYTES = 256 * 1024 * 1024;

/** WARC files in one folder, which is made by the first write. */
export function openFolderBlobs(directory: string, options: FolderOptions = {}): BlobStore {
  const root = resolve(directory);
  const pathOf = (file: string): string => join(root, checkedName(file));

  /** `use` takes over the handle, unless it fails. */
  async function withRecord<T>(location: BlobLocation, use: (handle: FileHandle) => Promise<T>): Promise<T> {
    const path = pathOf(location.file);
    let handle: FileHandle | undefined;
    try {
      handle = await open(path);
      const { size } = await handle.stat();
      if (size < location.offset + location.length) throw new Error(`the file is cut short, at ${size} bytes`);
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
    await cutFile(pathOf(file), length).catch(unlessMissing);
  }

  return {
    commitIntervalMs: 250,
    openWriter: (owner) => createWriter(folderDestination(root, owner, options.rotateBytes ?? DEFAULT_ROTATE_BYTES)),
    read: (location) =>
      withRecord(location, async (handle) => {
        const member = Buffer.allocUnsafe(location.length);
        const { bytesRead } = await handle.read(member, 0, member.length, location.offset);
        await handle.close();
        return readRecord(member.subarray(0, bytesRead), location);
      }),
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
    async erase(stretches) {
      for (const stretch of stretches) await blankOut(pathOf(stretch.file), stretch).catch(unlessMissing);
      return 0;
    },
    remove: (file) => truncate(file, 0),
    close: async () => {},
  };
}
