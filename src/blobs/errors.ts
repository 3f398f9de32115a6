import { codeOf, messageOf, TreadlightError } from '../core/errors.ts';

const FULL = new Set(['ENOSPC', 'EDQUOT', 'EFBIG']);
const OUT_OF_FILES = new Set(['EMFILE', 'ENFILE']);
const REFUSED = new Set(['EROFS', 'EACCES', 'EPERM']);
const BAD_PATH = new Set(['ENOTDIR', 'EEXIST', 'ELOOP', 'ENAMETOOLONG', 'EISDIR']);
/** The file system lacks a call, or will never take this name. */
const UNSUPPORTED = new Set(['EINVAL', 'ENOTSUP', 'EOPNOTSUPP', 'ENOSYS', 'EILSEQ', 'ESPIPE']);

/** For a failure to write to, or list, the folder at `path`. */
export function folderError(cause: unknown, path: string): TreadlightError {
  const code = codeOf(cause);
  if (FULL.has(code)) {
    const message = `No room for bodies in ${path} (${code}). Free some space; the crawl resumes where it stopped.`;
    return new TreadlightError('storage-full', message, { cause });
  }
  if (REFUSED.has(code) || BAD_PATH.has(code)) {
    const message = `Cannot keep bodies in ${path} (${code}). It must be a folder that this user can read and write.`;
    return new TreadlightError('store-unusable', message, { cause });
  }
  if (UNSUPPORTED.has(code)) {
    const message = `The file system of ${path} cannot keep bodies safely (${messageOf(cause)}). Use a folder on another one.`;
    return new TreadlightError('store-unusable', message, { cause });
  }
  const message = OUT_OF_FILES.has(code)
    ? `Too many open files to use ${path}. Raise the limit (ulimit -n), or lower --concurrency.`
    : `Cannot use ${path} just now (${messageOf(cause)}). Check the disk, and try again.`;
  return new TreadlightError('store-unavailable', message, { cause });
}

export function fileReadError(cause: unknown, path: string): TreadlightError {
  const code = codeOf(cause);
  return OUT_OF_FILES.has(code) || REFUSED.has(code) ? folderError(cause, path) : unreadable(cause, path);
}

export function unreadable(cause: unknown, where: string): TreadlightError {
  if (cause instanceof TreadlightError) return cause;
  const why = codeOf(cause) === 'ENOENT' ? 'the file is missing' : messageOf(cause);
  const message = `Cannot read the body in ${where}: ${why}. Restore the file from a backup; "verify" lists what is affected.`;
  return new TreadlightError('body-unreadable', message, { cause });
}

/** Whether a read failed only because its object is in a storage class that must be restored first. */
export const needsRestoring = (error: unknown): boolean =>
  error instanceof Error && error.cause instanceof Error && error.cause.name === 'InvalidObjectState';
