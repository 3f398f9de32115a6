import { accessSync, constants } from 'node:fs';
import { codeOf, messageOf, TreadlightError } from '../../../core/errors.ts';

export const isBusy = (error: unknown): boolean => /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error));

const FULL = /^(SQLITE_FULL|SQLITE_IOERR_(WRITE|SHMSIZE|SHMOPEN)|ENOSPC|EDQUOT)$/;
const READ_ONLY = /^(SQLITE_READONLY|SQLITE_PERM|EACCES|EPERM|EROFS)/;

/** Whether this may come of a disk that is full or read-only. */
export const cannotWrite = (error: unknown): boolean =>
  [FULL, READ_ONLY, /^SQLITE_CANTOPEN/].some((codes) => codes.test(codeOf(error)));

/** The system's code for why a folder cannot be written, or an empty string. */
export function whyUnwritable(folder: string): string {
  try {
    accessSync(folder, constants.W_OK);
    return '';
  } catch (error) {
    return codeOf(error);
  }
}

/** Gives failures of the file or the machine a cause and a remedy. A mistake in our own SQL passes through. */
export function explainSqliteError(error: unknown, folder: string): unknown {
  const code = codeOf(error);
  const fail = (kind: TreadlightError['code'], message: string): TreadlightError =>
    new TreadlightError(kind, message, { cause: error });
  const refusal = cannotWrite(error) ? whyUnwritable(folder) : '';
  if (code === 'EROFS' || refusal === 'EROFS') {
    const remedy = 'Make the mount writable, or copy the store to another disk with "backup --to DIR".';
    return fail('store-unusable', `${folder} is on a read-only file system. ${remedy}`);
  }
  if (FULL.test(code)) {
    const ways = '"archive --keep AGE" deletes old history, and "backup --to DIR" copies the store to another disk.';
    return fail(
      'storage-full',
      `The disk of ${folder} is full or refuses writes. Free some space, then run this again. ${ways}`,
    );
  }
  if (READ_ONLY.test(code) || READ_ONLY.test(refusal)) {
    return fail('store-unusable', `${folder} is read-only. Make it writable, or choose another --store.`);
  }
  if (/^(EEXIST|ENOTDIR)$/.test(code)) {
    return fail('store-unusable', `${folder} is not a folder. Give --store a folder or a postgres:// URL.`);
  }
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(code)) {
    return fail('store-unusable', `The database in ${folder} is damaged, or is not Treadlight's. Restore a backup.`);
  }
  if (/^(SQLITE_CANTOPEN|EMFILE|ENFILE)/.test(code)) {
    const remedy = 'Check that the folder is writable, that its disk is not full, and that "ulimit -n" is not too low.';
    return fail('store-unusable', `The database in ${folder} cannot be opened. ${remedy}`);
  }
  if (/^(SQLITE_IOERR|ENOENT|ENAMETOOLONG|ELOOP)/.test(code)) {
    return fail('store-unusable', `${folder} cannot be used (${messageOf(error)}). Check the path and the disk.`);
  }
  return error;
}
