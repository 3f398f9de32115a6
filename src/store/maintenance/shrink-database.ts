import { messageOf } from '../../core/errors.ts';
import type { Notify } from '../../core/notice.ts';
import type { Database } from '../database.ts';
import type { MaintenanceDeps } from './batches.ts';

/** SQLite reuses free pages, so the file is rebuilt only when this share of it is free. */
const FREE_SHARE = 0.1;

/** Rebuilding holds up every writer, so it is left undone while workers run. */
async function rebuildSqlite(db: Database, room: number): Promise<void> {
  if (await db.get('SELECT 1 FROM workers WHERE expires_at > NOW_MS LIMIT 1')) return;
  const pages = await db.get<{ free: number; total: number; size: number }>(
    'SELECT freelist_count AS free, page_count AS total, page_size AS size FROM pragma_freelist_count, pragma_page_count, pragma_page_size',
  );
  if (!pages || pages.free < pages.total * FREE_SHARE) return;
  // The new file passes through the log, and a temporary copy may lie on the same disk.
  if (room < 2 * (pages.total - pages.free) * pages.size) return;
  // The new file would otherwise be built in memory.
  await db.run('PRAGMA temp_store = FILE');
  try {
    await db.run('VACUUM');
    await db.all('PRAGMA wal_checkpoint(TRUNCATE)');
  } finally {
    await db.run('PRAGMA temp_store = MEMORY');
  }
}

/** Returns the space of deleted rows to the file system, as far as that blocks no worker. */
export async function shrinkDatabase({
  db,
  notify,
  roomForDatabase,
}: MaintenanceDeps & { notify: Notify }): Promise<void> {
  try {
    await (db.dialect === 'sqlite'
      ? rebuildSqlite(db, roomForDatabase?.() ?? Number.POSITIVE_INFINITY)
      : db.run('VACUUM (SKIP_LOCKED) bodies'));
  } catch (error) {
    const message = `The database keeps the freed space for later use, as VACUUM failed: ${messageOf(error)}`;
    notify({ level: 'warning', code: 'vacuum-failed', message });
  }
}
