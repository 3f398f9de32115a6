import { mkdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Clock } from '../core/clock.ts';
import { codeOf, messageOf, TreadlightError } from '../core/errors.ts';
import type { Notify } from '../core/notice.ts';
import { Drafts } from '../feature-support/drafts.ts';
import type { Database } from '../store/database.ts';
import { DATABASE_FILE, openSqlite, snapshotSqlite } from '../store/drivers/sqlite/sqlite-database.ts';
import { migrate } from '../store/migrations/migrate.ts';

const DRAFTS = new Drafts('treadlight-upgraded');

export interface UpgradedCopy extends Database {
  /** The database file that is read in place of the folder's. */
  readonly standIn: string;
}

/** For a folder store of an older format that cannot be written. It refuses writes, and is deleted when it is closed. */
export async function openUpgradedCopy(folder: string, clock: Clock, notify: Notify): Promise<UpgradedCopy> {
  const message = `${folder} has an older format and cannot be written, so an upgraded copy of its database is made in ${tmpdir()} for this run.`;
  notify({ level: 'warning', code: 'upgrade-temporary', message });
  await DRAFTS.clearAbandoned(tmpdir());
  const draft = join(tmpdir(), DRAFTS.newName());
  const standIn = join(draft, DATABASE_FILE);
  const remove = (): Promise<void> => rm(draft, { recursive: true, force: true });
  try {
    await mkdir(draft, { mode: 0o700 });
    await snapshotSqlite(folder, standIn, new AbortController().signal);
    const copy = await openSqlite(draft, clock);
    // The other notices speak of a lasting upgrade.
    const tellProgress: Notify = (notice) => notice.code === 'upgrade-progress' && notify(notice);
    // No process works on the copy.
    await migrate(copy, { notify: tellProgress, isDead: () => true }).finally(copy.close);
    const db = await openSqlite(folder, clock, { standIn });
    return { ...db, standIn, close: () => db.close().finally(remove) };
  } catch (cause) {
    await remove();
    if (!/^(storage-full$|E[A-Z]+$|SQLITE_)/.test(codeOf(cause))) throw cause;
    const problem = `An upgraded copy of ${folder} cannot be made in ${tmpdir()} (${messageOf((cause as Error).cause ?? cause)})`;
    throw new TreadlightError('store-unusable', `${problem}. Set TMPDIR to a writable folder with more room.`, {
      cause,
    });
  }
}
