import type { BlobStore } from '../blobs/contract.ts';
import type { Settings } from '../core/settings/settings.ts';
import type { Database, Scratch, Sql } from '../store/database.ts';
import type { SharedCache } from '../store/shared-cache.ts';

/** What features need of the drivers, which only app/ may import. The caller closes what it opens. */
export interface Drivers {
  /** Where this crawl's bodies are under these settings: `db`, an `s3://` URL or a folder. */
  blobLocation(settings: Partial<Settings>): string;
  /** `sql` is used only by the location `db`. */
  openBlobs(location: string, sql: Sql, settings: Pick<Settings, 's3Endpoint'>): Promise<BlobStore>;
  /** Another store. Its schema is created if it is missing, and is not migrated. */
  openPostgres(url: string, schema: string): Promise<Database>;
  /** Redis if the settings name it, and otherwise this process's memory. */
  openCache(): Promise<SharedCache>;
  /** `schema` makes its tables. */
  openScratch(schema: string): Promise<Scratch>;
  folderStores(): Promise<FolderStores>;
}

/** Operations on any folder store, not only the crawl's own. */
export interface FolderStores {
  /** The names of the database file and of the default folder of bodies, inside a store's folder. */
  readonly databaseFile: string;
  readonly blobFolder: string;
  /** A separate connection, not migrated. With `temporaryOnly` it may write only temporary tables, and takes no lock. */
  open(folder: string, options?: { temporaryOnly: boolean }): Promise<Database>;
  /** Copies the database, as of one moment, to the file `to`. */
  snapshot(folder: string, to: string, signal: AbortSignal): Promise<void>;
  /** Infinite where the file system does not tell. */
  freeBytes(folder: string): number;
  /** Deletes the file that holds back disk space for when the disk is full. */
  releaseReserve(folder: string): void;
  /** Whether a statement failed because the store cannot be written. */
  isWriteRefused(error: unknown): boolean;
}
