import { join, resolve } from 'node:path';
import { invalidUsage, orNull, TreadlightError } from '../../core/errors.ts';
import { maskSecrets } from '../../core/settings/secrets.ts';
import { SETTINGS } from '../../core/settings/setting-table.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { hasLiveWorkers } from '../../store/control/operator.ts';
import type { Database, Transaction } from '../../store/database.ts';
import { copyTables } from '../../store/maintenance/copy-tables.ts';
import { detachCopy } from '../../store/maintenance/detach-copy.ts';
import { formatOf, migrate } from '../../store/migrations/migrate.ts';
import { buildInFolder } from './build-in-folder.ts';
import { copyBodies } from './copy-bodies.ts';
import type { CopyOptions, CopySummary } from './types.ts';

/** `db`, with everything done inside `tx`. */
function within(db: Database, tx: Transaction): Database {
  return {
    ...db,
    all: (sql, parameters) => tx.all(sql, parameters),
    get: (sql, parameters) => tx.get(sql, parameters),
    run: (sql, parameters) => tx.run(sql, parameters),
    bulk: (statement, rows) => tx.bulk(statement, rows),
    transaction: (work) => work(tx),
  };
}

async function using<Open extends { close(): Promise<void> }, T>(
  open: Open,
  work: (open: Open) => Promise<T>,
): Promise<T> {
  try {
    return await work(open);
  } finally {
    await open.close();
  }
}

function folderOf({ folder }: CrawlContext, command: string): string {
  if (folder !== null) return folder;
  throw invalidUsage(
    `"${command}" reads a folder store. For one in PostgreSQL use pg_dump, as docs/guides/cluster.md shows.`,
  );
}

function readBlobLocation(value = 'db'): string {
  const location = orNull(() => SETTINGS.blobs.read(value));
  if (location !== null) return location;
  throw new TreadlightError('invalid-setting', '--blobs must be db, s3://bucket/prefix or a folder.');
}

async function detach(context: CrawlContext, copy: Database, blobSettings: Partial<Settings>): Promise<void> {
  await detachCopy(copy, (await context.settings()).delay, blobSettings);
  for (const feature of context.features) await copy.transaction(async (tx) => feature.detachCopy?.(tx));
}

export async function backup(context: CrawlContext, to: string): Promise<CopySummary> {
  const folder = folderOf(context, 'backup');
  if (to === '' || to.includes('://')) {
    throw invalidUsage('A backup goes to a folder. For PostgreSQL, use "copy --to".');
  }
  await context.database();
  const stores = await context.drivers.folderStores();
  const settings = await context.settings();
  const copied = await buildInFolder(resolve(to), stores.databaseFile, async (draft) => {
    await stores.snapshot(folder, join(draft, stores.databaseFile), context.closing);
    return using(await stores.open(draft), async (copy) => {
      // With `--blobs db` too, a backup's bodies are WARC files.
      await detach(context, copy, { blobs: undefined });
      const blobs = await context.drivers.openBlobs(join(draft, stores.blobFolder), copy, settings);
      return copyBodies(context, copy, blobs, { archived: true });
    });
  });
  return { to: resolve(to), ...copied };
}

/** The tables are made and filled in one transaction, so a copy that is killed leaves the schema empty. */
async function copyStore(
  context: CrawlContext,
  source: Database,
  target: Database,
  blobs: string,
): Promise<CopySummary> {
  const settings = await context.settings();
  const s3Endpoint = (maskSecrets('s3Endpoint', settings.s3Endpoint) as string | null) ?? undefined;
  const rebuildable = context.features.flatMap(({ rebuildableTables }) => rebuildableTables ?? []);
  // Every read from here on sees one moment, and holds up no writer. Closing the connection ends it.
  await source.run('BEGIN');
  return target.transaction(async (tx) => {
    await tx.script('SET LOCAL idle_in_transaction_session_timeout = 0');
    await tx.lock('migrate', 'exclusive');
    if ((await formatOf(tx, target.label)) !== 0) {
      throw invalidUsage(`${target.label} already holds a crawl. Name a new one with --schema.`);
    }
    const copy = within(target, tx);
    await migrate(copy);
    await copyTables(source, tx, rebuildable, context.closing);
    await detach(context, copy, { blobs, s3Endpoint });
    return using(await context.drivers.openBlobs(blobs, tx, settings), async (targetBlobs) => ({
      to: target.label,
      ...(await copyBodies(context, tx, targetBlobs, { archived: false })),
    }));
  });
}

export async function copyTo(context: CrawlContext, url: string, options: CopyOptions = {}): Promise<CopySummary> {
  const { drivers } = context;
  const folder = folderOf(context, 'copy');
  if (!/^postgres(ql)?:\/\//i.test(url)) {
    throw invalidUsage('"copy --to" takes a postgres:// URL. For a folder, use "backup".');
  }
  const blobs = readBlobLocation(options.blobs);
  const original = await context.database();
  const own = drivers.blobLocation(await context.settings());
  if (blobs !== 'db' && blobs.replace(/\/$/, '') === own.replace(/\/$/, '')) {
    throw invalidUsage(`The original keeps its bodies in ${own}. Give --blobs another place.`);
  }
  if (await hasLiveWorkers(original)) {
    const message = 'The folder store has workers. Stop them before the copy gets its own, or sites will see both.';
    context.notify({ level: 'warning', code: 'copy-while-running', message });
  }
  // Opened now, so that a failure comes before the target's schema is created.
  await context.blobs();
  const stores = await drivers.folderStores();
  return using(await drivers.openPostgres(url, options.schema ?? 'treadlight'), async (target) =>
    using(await stores.open(folder), (source) => copyStore(context, source, target, blobs)),
  );
}
