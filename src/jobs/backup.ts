import { mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, messageOf, TreadlightError } from '../model/errors.ts';

const UNFINISHED = 'unfinished-backup';
const PAGES_PER_STEP = 1000;

/** Copies a SQLite file as it is at one moment, a little at a time, and holds up no writer. */
export async function snapshotDatabase(from: string, to: string, signal: AbortSignal): Promise<void> {
  const { default: Sqlite } = await import('better-sqlite3');
  const source = new Sqlite(from, { readonly: true, fileMustExist: true });
  try {
    // Without a read in progress, every commit by a worker would make SQLite start over.
    source.exec('BEGIN; SELECT 1 FROM crawl');
    await source.backup(to, {
      progress() {
        signal.throwIfAborted();
        return PAGES_PER_STEP;
      },
    });
  } finally {
    source.close();
  }
}

async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}

function explain(cause: unknown, folder: string): unknown {
  if (/^(SQLITE_FULL|SQLITE_IOERR_WRITE|ENOSPC|EDQUOT|EFBIG)$/.test(codeOf(cause))) {
    return new TreadlightError('storage-full', `No room for the backup in ${folder}. Free some space.`, { cause });
  }
  if (!/^(E[A-Z]+$|SQLITE_)/.test(codeOf(cause))) return cause;
  const message = `Cannot write a backup to ${folder} (${messageOf(cause)}). Name a new folder that this user can write.`;
  return new TreadlightError('store-unusable', message, { cause });
}

/**
 * Has `build` make a store in a subfolder, then moves it up into `folder`, which must be new or empty.
 * The entry named `last` is what makes a folder a store, so a backup that is killed never looks complete.
 */
export async function buildInFolder<T>(folder: string, last: string, build: (draft: string) => Promise<T>): Promise<T> {
  const draft = join(folder, UNFINISHED);
  const discardDraft = (): Promise<void> => rm(draft, { recursive: true, force: true });
  try {
    await mkdir(folder, { recursive: true });
    if ((await readdir(folder)).some((name) => name !== UNFINISHED && name !== 'lost+found')) {
      throw new TreadlightError('invalid-usage', `${folder} is not empty. Name a new folder for the backup.`);
    }
    await discardDraft();
    await mkdir(draft);
    try {
      const result = await build(draft);
      for (const name of await readdir(draft)) if (name !== last) await rename(join(draft, name), join(folder, name));
      await syncFolder(folder);
      await rename(join(draft, last), join(folder, last));
      await syncFolder(folder);
      return result;
    } finally {
      await discardDraft();
    }
  } catch (error) {
    throw explain(error, folder);
  }
}
