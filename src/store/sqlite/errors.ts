import { codeOf, messageOf, TreadlightError } from '../../model/errors.ts';

export const isBusy = (error: unknown): boolean => /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error));

/** Gives failures of the file or the machine a cause and a remedy. A mistake in our own SQL passes through. */
export function explainSqliteError(error: unknown, folder: string): unknown {
  const code = codeOf(error);
  const fail = (kind: TreadlightError['code'], message: string): TreadlightError =>
    new TreadlightError(kind, message, { cause: error });
  if (/^(SQLITE_FULL|SQLITE_IOERR_(WRITE|SHMSIZE)|ENOSPC|EDQUOT)$/.test(code)) {
    return fail(
      'storage-full',
      `The disk of ${folder} is full or refuses writes. Free some space, then run this again.`,
    );
  }
  if (/^(SQLITE_READONLY|SQLITE_PERM|EACCES|EPERM|EROFS)/.test(code)) {
    return fail('store-unusable', `${folder} is read-only. Make it writable, or choose another --store.`);
  }
  if (/^(EEXIST|ENOTDIR)$/.test(code)) {
    return fail('store-unusable', `${folder} is not a folder. Give --store a folder or a postgres:// URL.`);
  }
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(code)) {
    return fail('store-unusable', `The database in ${folder} is damaged, or is not Treadlight's. Restore a backup.`);
  }
  if (/^(SQLITE_CANTOPEN|EMFILE|ENFILE)/.test(code)) {
    const remedy = 'Check that the folder is writable, and that "ulimit -n" is not too low.';
    return fail('store-unusable', `The database in ${folder} cannot be opened. ${remedy}`);
  }
  if (/^(SQLITE_IOERR|ENOENT|ENAMETOOLONG|ELOOP)/.test(code)) {
    return fail('store-unusable', `${folder} cannot be used (${messageOf(error)}). Check the path and the disk.`);
  }
  return error;
}
