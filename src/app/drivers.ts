import { dirname, resolve } from 'node:path';
import type { BlobStore } from '../blobs/contract.ts';
import type { Clock } from '../core/clock.ts';
import { codeOf, TreadlightError } from '../core/errors.ts';
import { isHostCache } from '../core/host-cache.ts';
import type { Notify } from '../core/notice.ts';
import { maskPasswords } from '../core/settings/secrets.ts';
import type { Settings } from '../core/settings/settings.ts';
import { isKnownDead, newIdentity } from '../engine/worker/identity.ts';
import type { CrawlContext } from '../feature-support/context.ts';
import type { Drivers, FolderStores } from '../feature-support/drivers.ts';
import type { CrawlOptions } from '../feature-support/options.ts';
import type { Database, Sql } from '../store/database.ts';
import { formatOf, migrate } from '../store/migrations/migrate.ts';
import type { SharedCache } from '../store/shared-cache.ts';
import type { UpgradedCopy } from './upgraded-copy.ts';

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
  const reserve = !isHostCache(location.folder);
  return create || hasSqliteStore(location.folder) ? openSqlite(location.folder, clock, { reserve }) : null;
}

/** The store in the current format. Null when there is none, unless `create` is set. */
export async function openDatabase(
  location: StoreLocation,
  clock: Clock,
  create: boolean,
  notify: Notify,
): Promise<Database | null> {
  const db = await connect(location, clock, create);
  if (!db) return null;
  let isReady = false;
  let format = 0;
  try {
    format = await formatOf(db, db.label);
    if (!create && format === 0) return null;
    isReady = !(await migrate(db, { notify, isDead: (peer) => isKnownDead(peer, newIdentity(0)) }));
    if (isReady) return db;
  } catch (error) {
    if (format === 0 || location.folder === null || !(await isReadOnly(error))) throw error;
    return await (await import('./upgraded-copy.ts')).openUpgradedCopy(location.folder, clock, notify);
  } finally {
    if (!isReady) await db.close();
  }
  // A connection keeps only so many prepared statements, and those of the migration have used up the room.
  return openDatabase(location, clock, create, notify);
}

async function isReadOnly(error: unknown): Promise<boolean> {
  const { cannotWrite } = await import('../store/drivers/sqlite/errors.ts');
  return codeOf(error) === 'store-unusable' && cannotWrite((error as Error).cause);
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

async function folderStores(context: CrawlContext): Promise<FolderStores> {
  const { DATABASE_FILE, openSqlite, snapshotSqlite } = await import('../store/drivers/sqlite/sqlite-database.ts');
  const { freeBytes, releaseReserve } = await import('../store/drivers/sqlite/reserve.ts');
  const { cannotWrite } = await import('../store/drivers/sqlite/errors.ts');
  const standInFor = async (folder: string): Promise<string | undefined> =>
    folder === context.folder ? ((await context.database()) as Partial<UpgradedCopy>).standIn : undefined;
  return {
    databaseFile: DATABASE_FILE,
    blobFolder: BLOB_FOLDER,
    open: async (folder, options) =>
      openSqlite(folder, context.clock, { ...options, standIn: await standInFor(folder) }),
    async snapshot(folder, to, signal) {
      const standIn = await standInFor(folder);
      return snapshotSqlite(standIn ? dirname(standIn) : folder, to, signal);
    },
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
  openScratch: async (schema) => (await import('../store/drivers/sqlite/scratch.ts')).openScratch(schema),
  folderStores: () => folderStores(context),
});
