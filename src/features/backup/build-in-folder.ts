import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { syncFolder } from '../../blobs/sync-folder.ts';
import { codeOf, invalidUsage, messageOf, TreadlightError } from '../../core/errors.ts';
import { Drafts, isInUse } from '../../feature-support/drafts.ts';

const DRAFTS = new Drafts('unfinished-backup');

const notEmpty = (folder: string): TreadlightError =>
  invalidUsage(`${folder} is not empty. Name a new folder for the backup.`);

/** Resolves to the drafts in it. */
async function checkEmpty(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).filter((name) => name !== 'lost+found');
  if (names.some((name) => !DRAFTS.includes(name))) throw notEmpty(folder);
  return names;
}

function explain(cause: unknown, folder: string): unknown {
  if (/^(SQLITE_FULL|SQLITE_IOERR_WRITE|ENOSPC|EDQUOT|EFBIG)$/.test(codeOf(cause))) {
    return new TreadlightError('storage-full', `No room for the backup in ${folder}. Free some space.`, { cause });
  }
  if (codeOf(cause) === 'ENOTEMPTY') return notEmpty(folder);
  if (!/^(E[A-Z]+$|SQLITE_)/.test(codeOf(cause))) return cause;
  const message = `Cannot write a backup to ${folder} (${messageOf(cause)}). Name a new folder that this user can write.`;
  return new TreadlightError('store-unusable', message, { cause });
}

/**
 * Has `build` make a store in a subfolder, then moves it up into `folder`, which must be new or empty.
 * The entry named `last` is what makes a folder a store, so a backup that is killed never looks complete.
 * Of two that start unaware of each other, the first to finish gets the folder.
 */
export async function buildInFolder<T>(folder: string, last: string, build: (draft: string) => Promise<T>): Promise<T> {
  const draft = join(folder, DRAFTS.newName());
  try {
    await mkdir(folder, { recursive: true });
    await DRAFTS.clearAbandoned(folder);
    if ((await checkEmpty(folder)).some((name) => isInUse(name))) {
      throw invalidUsage(`Another backup is being written to ${folder}. Name a new folder.`);
    }
    await mkdir(draft);
    try {
      const result = await build(draft);
      await checkEmpty(folder);
      for (const name of await readdir(draft)) if (name !== last) await rename(join(draft, name), join(folder, name));
      await syncFolder(folder);
      await rename(join(draft, last), join(folder, last));
      await syncFolder(folder);
      return result;
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  } catch (error) {
    throw explain(error, folder);
  }
}
