import { join, resolve } from 'node:path';
import { invalidUsage, orNull, TreadlightError } from '../../core/errors.ts';
import { maskSecrets } from '../../core/settings/secrets.ts';
import { SETTINGS } from '../../core/settings/setting-table.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { hasLiveWorkers } from '../../store/control/operator.ts';
import type { Database, Transaction } from '../../store/database.ts';
import { detachCopy, forgetOriginalFiles } from '../../store/maintenance/detach-copy.ts';
import { truncateCopiedFiles, withOwnBodies } from '../../store/transfer/copy-contents.ts';
import { atOneMoment, beginCopy, type CopyPlan, copyTables, finishCopy } from '../../store/transfer/copy-tables.ts';
import type { TransferOptions } from '../../store/transfer/steps.ts';
import { buildInFolder } from './build-in-folder.ts';
import { copyBodies, countCopied, countOwnBodies } from './copy-bodies.ts';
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
  const { folder } = context;
  if (folder === null) {
    throw invalidUsage(
      '"backup" reads a folder store. For one in PostgreSQL use pg_dump, as docs/guides/cluster.md shows.',
    );
  }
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
      await forgetOriginalFiles(copy);
      const blobs = await context.drivers.openBlobs(join(draft, stores.blobFolder), copy, settings);
      return copyBodies(context, copy, blobs);
    });
  });
  return { to: resolve(to), ...copied };
}

async function copyStore(context: CrawlContext, plan: CopyPlan): Promise<CopySummary> {
  const { source, target, blobs } = plan;
  const { drivers } = context;
  const settings = await context.settings();
  const s3Endpoint = (maskSecrets('s3Endpoint', settings.s3Endpoint) as string | null) ?? undefined;
  const copy = await beginCopy(plan);
  await using(await drivers.openBlobs(drivers.blobLocation(settings), source, settings), async (from) =>
    using(await drivers.openBlobs(blobs, target, settings), async (to) => {
      await truncateCopiedFiles(target, to, copy.owner);
      await using(to.openWriter(copy.owner), (writer) =>
        copyTables(
          plan,
          copy,
          withOwnBodies(source, copy.owner, (locations) => writer.copy(from, locations)),
        ),
      );
    }),
  );
  // Counted first, since it may take long.
  const summary = { to: target.label, bodies: await countOwnBodies(source), ...(await countCopied(target)) };
  await finishCopy(plan, copy, (tx) => detach(context, within(target, tx), { blobs, s3Endpoint }));
  return summary;
}

/** A connection of its own to the crawl's database. */
async function openOriginal({ folder, drivers, options }: CrawlContext): Promise<Database> {
  if (folder !== null) return (await drivers.folderStores()).open(folder);
  return drivers.openPostgres(options.store as string, options.schema ?? 'treadlight');
}

export async function copyTo(
  context: CrawlContext,
  url: string,
  options: CopyOptions = {},
  pace: Omit<TransferOptions, 'notify'> = {},
): Promise<CopySummary> {
  const { drivers } = context;
  if (!/^postgres(ql)?:\/\//i.test(url)) {
    throw invalidUsage('"copy --to" takes a postgres:// URL. For a folder, use "backup".');
  }
  const blobs = readBlobLocation(options.blobs);
  const original = await context.database();
  if (original.isDistributed) {
    const remedy = 'To back it up, see docs/guides/citus.md.';
    throw invalidUsage(`"copy" cannot read a store on Citus, which has no snapshot across its nodes. ${remedy}`);
  }
  const own = drivers.blobLocation(await context.settings());
  if (blobs !== 'db' && blobs.replace(/\/$/, '') === own.replace(/\/$/, '')) {
    throw invalidUsage(`The original keeps its bodies in ${own}. Give --blobs another place.`);
  }
  if (await hasLiveWorkers(original)) {
    const message = 'The original has workers. Stop them before the copy gets its own, or sites will see both.';
    context.notify({ level: 'warning', code: 'copy-while-running', message });
  }
  // Opened now, so that a failure comes before the target's schema is created.
  await context.blobs();
  const except = context.features.flatMap(({ rebuildableTables }) => rebuildableTables ?? []);
  const plan = { ...pace, sourceLabel: original.label, blobs, except, signal: context.closing, notify: context.notify };
  return using(await drivers.openPostgres(url, options.schema ?? 'treadlight'), async (target) =>
    using(await openOriginal(context), (db) =>
      atOneMoment(db, (source) => copyStore(context, { ...plan, source, target })),
    ),
  );
}
