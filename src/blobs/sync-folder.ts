import { open } from 'node:fs/promises';
import { codeOf } from '../core/errors.ts';

/** How file systems that cannot sync a folder say so: those shared with a virtual machine, SMB, and some of FUSE. */
const CANNOT_SYNC = new Set(['EINVAL', 'ENOTSUP', 'EOPNOTSUPP', 'ENOSYS', 'EBADF', 'EISDIR']);

/** A new name survives a power cut only once its folder is synced. Where there is no such call, this does nothing. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  try {
    const handle = await open(folder);
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    if (!CANNOT_SYNC.has(codeOf(error))) throw error;
  }
}
