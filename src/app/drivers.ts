import { resolve } from 'node:path';
import type { BlobStore } from '../blobs/contract.ts';
import type { Clock } from '../core/clock.ts';
import { TreadlightError } from '../core/errors.ts';
import { maskPasswords } from '../core/settings/secrets.ts';
import type { Settings } from '../core/settings/settings.ts';
import type { CrawlContext } from '../feature-support/context.ts';
import type { Drivers, FolderStores } from '../feature-support/drivers.ts';
import type { CrawlOptions } from '../feature-support/options.ts';
import type { Database, Sql } from '../store/database.ts';
import { formatOf, migrate } from '../store/migrations/migrate.ts';
import type { SharedCache } from '../store/shared-cache.ts';

/** Where a folder store keeps its WARC files. */
const BLOB_FOLDER = 'warc';

export type StoreLocation = { folder: string } | { folder: null; url: string; schema: string };

export function storeLocationOf({ store = './crawl-data', schema = 'treadlight' }: CrawlOptions): StoreLocation {
  const isText = typeof store === 'string' && store.trim() !== '' && !store.includes('\0');
  if (isText && /^postgres(ql)?:\/\//i.test(store)) return { folder: null, url: store, schema };
  if (isText && !/^[a-z][a-z\d+.-]+:\/\//i.test(store)) return { folder: resolve(store) };
  const shown = JSON.stringify(maskPasswords(String(store)));
  throw new TreadlightError('invalid-setting', `--store takes a folder or a postgres:// URL, not ${shown}.`);
}

export function storeMissing(location: StoreLocation): TreadlightError {
  const where = location.folder ?? `schema ${location.schema} of ${maskPasswords(location.url)}`;
  return new TreadlightError(
    'store-missing',
    `There is no crawl in ${where}. Name another --store, or start one with "crawl URL".`,
  );
}

async function connect(location: StoreLocation, clock: Clock, create: boolean): Promise<Database | null> {
  if (location.folder === null) {
    const { openPostgres } = await import('../store/drivers/postgres/postgres-database.ts');
    return openPostgres(location.url, { schema: location.schema, create });
  }
  const { hasSqliteStore, openSqlite } = await import('../store/drivers/sqlite/sqlite-database.ts');
  return create || hasSqliteStore(location.folder) ? openSqlite(location.folder, clock, { reserve: true }) : null;
}

/** The store in the current format. Null when there is none, unless `create` is set. */
export async function openDatabase(location: StoreLocation, clock: Clock, create: boolean): Promise<Database | null> {
  const db = await connect(location, clock, create);
  if (!db) return null;
  let isReady = false;
  try {
    if (!create && (await formatOf(db, db.label)) === 0) return null;
    await migrate(db);
    isReady = true;
    return db;
  } finally {
    if (!isReady) await db.close();
  }
}

async function openBlobs(location: string, sql: Sql, { s3Endpoint }: Pick<Settings, 's3Endpoint'>): Promise<BlobStore> {
  if (location === 'db')
    return (await import('../store/drivers/database-blobs/database-blobs.ts')).openDatabaseBlobs(sql);
  if (!location.startsWith('s3://')) return (await import('../blobs/drivers/folder.ts')).openFolderBlobs(location);
  return (await import('../blobs/drivers/s3.ts')).openS3Blobs(location, { endpoint: s3Endpoint ?? undefined });
}

async function openCache(context: CrawlContext): Promise<SharedCache> {
  const { settings, ca } = await context.rules();
  if (settings.redis === null) return (await import('../store/drivers/memory-cache.ts')).createMemoryCache();
  const { openRedisCache } = await import('../store/drivers/redis/redis-cache.ts');
  const crawl = await (await context.database()).get<{ id: string }>('SELECT id FROM crawl');
  const warn = (message: string): void => context.notify({ level: 'warning', code: 'cache-away', message });
  return openRedisCache(settings.redis, { prefix: `treadlight:${crawl?.id}`, warn, ...(ca !== null && { ca }) });
}

async function folderStores(clock: Clock): Promise<FolderStores> {
  const { DATABASE_FILE, openSqlite, snapshotSqlite } = await import('../store/drivers/sqlite/sqlite-database.ts');
  const { freeBytes, releaseReserve } = await import('../store/drivers/sqlite/reserve.ts');
  const { cannotWrite } = await import('../store/drivers/sqlite/errors.ts');
  return {
    databaseFile: DATABASE_FILE,
    blobFolder: BLOB_FOLDER,
    open: (folder, options) => openSqlite(folder, clock, options),
    snapshot: snapshotSqlite,
    freeBytes,
    releaseReserve,
    isWriteRefused: (error) => error instanceof Error && cannotWrite(error.cause),
  };
}

export const driversOf = (context: CrawlContext): Drivers => ({
  blobLocation: ({ blobs }) => blobs ?? (context.folder === null ? 'db' : resolve(context.folder, BLOB_FOLDER)),
  openBlobs,
  openPostgres: (url, schema) => connect({ folder: null, url, schema }, context.clock, true) as Promise<Database>,
  openCache: () => openCache(context),
  folderStores: () => folderStores(context.clock),
});
