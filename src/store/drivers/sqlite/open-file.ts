import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Handle, Sqlite } from './binding.ts';
import { cannotWrite, whyUnwritable } from './errors.ts';

const WITHOUT_LOCKS = process.platform === 'win32' ? 'vfs=win32-none' : 'vfs=unix-none';
const LEAST_CACHE_BYTES = 8 * 2 ** 20;
const LARGEST_CACHE_BYTES = 64 * 2 ** 20;

export interface OpenFile {
  handle: Handle;
  /** Why it could be opened only for reading, if so. */
  refusal?: unknown;
  /** True once a handle that takes no locks has had its file changed. What it reads then is not to be trusted. */
  isStale(): boolean;
}

/** The system caches the file too, so a reader needs little, and a writer room for the pages that one commit changes. */
export function sizeCache(handle: Handle, databaseBytes: number): void {
  const bytes = Math.min(LARGEST_CACHE_BYTES, Math.max(LEAST_CACHE_BYTES, databaseBytes / 4));
  handle.pragma(`cache_size = -${Math.round(bytes / 1024)}`);
}

function setUp(handle: Handle, pragmas: readonly string[]): Handle {
  try {
    for (const pragma of [...pragmas, 'temp_store = MEMORY']) handle.pragma(pragma);
    sizeCache(handle, 0);
    return handle;
  } catch (error) {
    handle.close();
    throw error;
  }
}

function openToWrite(path: string): OpenFile {
  const handle = setUp(new Sqlite(path, { timeout: 0 }), [
    // On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
    'fullfsync = ON',
    'journal_mode = WAL',
    'synchronous = FULL',
    // Commits rewrite the same index pages, so rare checkpoints copy far fewer of them.
    'wal_autocheckpoint = 32768',
    'journal_size_limit = 268435456',
  ]);
  return { handle, isStale: () => false };
}

function stampOf(path: string): string {
  const files = [path, `${path}-wal`].map((each) => statSync(each, { bigint: true, throwIfNoEntry: false }));
  return files.map((file) => `${file?.size} ${file?.mtimeNs}`).join();
}

/** SQLite wants to write an index of the log, the `-shm` file, even to read. Each way here does without that. */
function openToRead(path: string): OpenFile | null {
  const stamp = stampOf(path);
  const open = (query: string, pragmas: string[], takesLocks: boolean): OpenFile => {
    const handle = new Sqlite(`${pathToFileURL(path)}?${query}`, { readonly: true, timeout: 0 });
    return {
      handle: setUp(handle, [...pragmas, 'schema_version']),
      isStale: () => !takesLocks && stampOf(path) !== stamp,
    };
  };
  const log = statSync(`${path}-wal`, { throwIfNoEntry: false });
  if (log && existsSync(`${path}-shm`)) return open('readonly_shm=1', [], true);
  if (!log?.size) return open('immutable=1', [], false);
  // Without locks, closing could delete a log that a writer has taken up meanwhile, if the folder allowed it.
  return whyUnwritable(dirname(path)) ? open(WITHOUT_LOCKS, ['locking_mode = EXCLUSIVE'], false) : null;
}

/** Opens a database, and creates it if it is missing. One that exists and cannot be written is opened for reading. */
export function openFile(path: string): OpenFile {
  try {
    return openToWrite(path);
  } catch (error) {
    if (!cannotWrite(error) || !statSync(path, { throwIfNoEntry: false })?.size) throw error;
    const file = openToRead(path);
    if (!file) throw error;
    return { ...file, refusal: error };
  }
}
