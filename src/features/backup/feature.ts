import { join, resolve } from 'node:path';
import { BLOB_FOLDER } from '../../app/drivers.ts';
import type { BlobStore } from '../../blobs/contract.ts';
import { openFolderBlobs } from '../../blobs/drivers/folder.ts';
import { TreadlightError } from '../../core/errors.ts';
import { maskSecrets } from '../../core/settings/secrets.ts';
import { SETTINGS } from '../../core/settings/setting-table.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { Database, Sql } from '../../store/database.ts';
import { openDatabaseBlobs } from '../../store/drivers/database-blobs/database-blobs.ts';
import { listWorkers } from '../../store/frontier/workers.ts';
import { buildInFolder } from './backup.ts';
import { copyStore, detach } from './copy.ts';
import { type Copied, copyBodies } from './copy-bodies.ts';

export interface CopySummary extends Copied {
  /** The new store, without a password. */
  to: string;
}

export interface CopyOptions {
  /** A schema that is empty or missing. The default is `treadlight`. */
  schema?: string;
  /** `db` (the default), `s3://bucket/prefix` or a folder. */
  blobs?: string;
}

/** The part of a crawl that copies a folder store. Neither changes the original, and workers may go on meanwhile. */
export interface BackupApi {
  /** Makes a folder store, as of one moment and with bodies of its own, in a new or empty folder. */
  backup(to: string): Promise<CopySummary>;
  /** Copies everything, frontier included, into PostgreSQL. */
  copyTo(url: string, options?: CopyOptions): Promise<CopySummary>;
}

const loadSqlite = () => import('../../store/drivers/sqlite/sqlite-database.ts');

async function using<T>(db: Database, work: (db: Database) => Promise<T>): Promise<T> {
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}

function folderOf({ folder }: CrawlContext, command: string): string {
  if (folder !== null) return folder;
  throw new TreadlightError(
    'invalid-usage',
    `"${command}" reads a folder store. For one in PostgreSQL use pg_dump, as docs/guides/cluster.md shows.`,
  );
}

function readBlobLocation(given = 'db'): string {
  try {
    return SETTINGS.blobs.read(given) as string;
  } catch {
    throw new TreadlightError('invalid-setting', '--blobs must be db, s3://bucket/prefix or a folder.');
  }
}

async function makeBackup(context: CrawlContext, to: string): Promise<CopySummary> {
  const folder = folderOf(context, 'backup');
  if (to === '' || to.includes('://')) {
    throw new TreadlightError('invalid-usage', 'A backup goes to a folder. For PostgreSQL, use "copy --to".');
  }
  await context.database();
  const { DATABASE_FILE, openSqlite, snapshotSqlite } = await loadSqlite();
  const { delay } = await context.settings();
  const copied = await buildInFolder(resolve(to), DATABASE_FILE, async (draft) => {
    await snapshotSqlite(folder, join(draft, DATABASE_FILE), context.closing);
    return using(await openSqlite(draft, context.clock), async (copy) => {
      await detach(copy, delay, { blobs: undefined });
      // With `--blobs db` too, a backup's bodies are WARC files.
      await copy.run('DELETE FROM bodies');
      const own = openFolderBlobs(join(draft, BLOB_FOLDER));
      return copyBodies(copy, await context.blobs(), own, context.closing, (tier) => context.blobs(tier));
    });
  });
  return { to: resolve(to), ...copied };
}

async function copyTo(context: CrawlContext, url: string, options: CopyOptions = {}): Promise<CopySummary> {
  const folder = folderOf(context, 'copy');
  if (!/^postgres(ql)?:\/\//i.test(url)) {
    throw new TreadlightError('invalid-usage', '"copy --to" takes a postgres:// URL. For a folder, use "backup".');
  }
  const blobs = readBlobLocation(options.blobs);
  const original = await context.database();
  const settings = await context.settings();
  const own = settings.blobs ?? resolve(folder, BLOB_FOLDER);
  if (blobs !== 'db' && blobs.replace(/\/$/, '') === own.replace(/\/$/, '')) {
    throw new TreadlightError('invalid-usage', `The original keeps its bodies in ${own}. Give --blobs another place.`);
  }
  if ((await listWorkers(original)).some(({ expired }) => !expired)) {
    const message = 'The folder store has workers. Stop them before the copy gets its own, or sites will see both.';
    context.notify({ level: 'warning', code: 'copy-while-running', message });
  }
  async function openTargetBlobs(sql: Sql): Promise<BlobStore> {
    if (blobs === 'db') return openDatabaseBlobs(sql);
    if (!blobs.startsWith('s3://')) return openFolderBlobs(blobs);
    const { openS3Blobs } = await import('../../blobs/drivers/s3.ts');
    return openS3Blobs(blobs, { endpoint: settings.s3Endpoint ?? undefined });
  }
  const { openPostgres } = await import('../../store/drivers/postgres/postgres-database.ts');
  const { openSqlite } = await loadSqlite();
  const s3Endpoint = (maskSecrets('s3Endpoint', settings.s3Endpoint) as string | null) ?? undefined;
  const plan = {
    sourceBlobs: await context.blobs(),
    places: { blobs, s3Endpoint },
    openTargetBlobs,
    delayMs: settings.delay,
    signal: context.closing,
  };
  return using(await openPostgres(url, { schema: options.schema ?? 'treadlight', create: true }), async (target) =>
    using(await openSqlite(folder, context.clock), async (source) => ({
      to: target.label,
      ...(await copyStore({ ...plan, source, target })),
    })),
  );
}

function api(context: CrawlContext): BackupApi {
  return {
    backup: (to) => context.finishBeforeClose(makeBackup(context, to)),
    copyTo: (url, options) => context.finishBeforeClose(copyTo(context, url, options)),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends BackupApi {}
}

export const backup: Feature<BackupApi> = {
  api,
  commands: {
    backup: () => import('./commands/backup.ts'),
    copy: () => import('./commands/copy.ts'),
  },
};
