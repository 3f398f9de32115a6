import type { Settings } from '../../core/settings/settings.ts';
import { readStoredSettings, writeStoredSettings } from '../control/control.ts';
import type { Database } from '../database.ts';
import { listWorkers, removeWorker } from '../frontier/workers.ts';

/** Separates a new copy of a store from the original's workers and blob store. A setting left undefined takes its default. */
export async function detachCopy(copy: Database, delayMs: number, blobSettings: Partial<Settings>): Promise<void> {
  for (const { id } of await listWorkers(copy)) {
    await removeWorker(copy, id, { onlyIfExpired: false, crashed: false, delayMs });
  }
  await copy.transaction(async (tx) => {
    await tx.run('DELETE FROM revoked_workers');
    await writeStoredSettings(tx, { ...(await readStoredSettings(tx)), ...blobSettings });
  });
}

/** For a snapshot of a database. Its bodies must be copied next, since `contents` still points into these files. */
export const forgetOriginalFiles = (copy: Database): Promise<void> =>
  copy.transaction(async (tx) => {
    await tx.run('DELETE FROM files WHERE tier IS NULL');
    await tx.run('DELETE FROM bodies');
  });
