import type { Command } from 'commander';
import { invalidUsage } from '../../core/errors.ts';
import { resolveConfig } from '../../feature-support/commands/config.ts';
import { counted } from '../../feature-support/commands/format.ts';
import { withCrawl, withStore } from '../../feature-support/commands/open.ts';
import {
  logFormatOption,
  reportCommand,
  type StoreFlags,
  valueOption,
} from '../../feature-support/commands/options.ts';
import { report } from '../../feature-support/commands/output.ts';
import type { CopySummary } from './types.ts';

function copiedLines({ to, urls, bodies, archivedFiles }: CopySummary): string[] {
  const archived = `Not copied: ${counted(archivedFiles, 'archived file')}, which both stores now refer to.`;
  return [
    `Copied ${counted(urls, 'URL')} and ${counted(bodies, 'body', 'bodies')} to ${to}.`,
    ...(archivedFiles > 0 ? [archived] : []),
  ];
}

function backup(folder: string | undefined, flags: StoreFlags & { to?: string }): Promise<void> {
  const [to, another] = [folder, flags.to].filter((each) => each !== undefined);
  if (to === undefined || another !== undefined) {
    throw invalidUsage('Name one new folder for the backup, as in "backup --to DIR".');
  }
  return withStore(flags, async (crawl) => report(flags, await crawl.backup(to), copiedLines));
}

export function registerBackup(program: Command): void {
  reportCommand(program, 'backup', 'Make a consistent copy of a folder store, even while it runs')
    .argument('[DIR]', 'The same as --to')
    .addOption(valueOption('--to <DIR>', 'A new or empty folder'))
    .action(backup);
}

async function copy(flags: StoreFlags & { to: string; blobs?: string; fromSchema?: string }): Promise<void> {
  // Here --schema and --blobs describe the copy, and not the original.
  const { store, schema, settings } = await resolveConfig(flags, ['s3Endpoint']);
  await withCrawl({ store, schema: flags.fromSchema, settings }, { create: false }, async (crawl) =>
    report(flags, await crawl.copyTo(flags.to, { schema, blobs: flags.blobs }), copiedLines),
  );
}

export function registerCopy(program: Command): void {
  program
    .command('copy')
    .description('Copy a folder store, frontier included, into PostgreSQL')
    .addOption(valueOption('--store <DIR>', 'The store to copy (default: ./crawl-data)'))
    .addOption(valueOption('--from-schema <NAME>', 'Its schema, if --store is a postgres:// URL (default: treadlight)'))
    .addOption(valueOption('--to <postgres://…>', 'The database to copy it to').makeOptionMandatory())
    .addOption(valueOption('--schema <NAME>', 'An empty or missing schema there (default: treadlight)'))
    .addOption(valueOption('--blobs <db|s3://…|DIR>', "Where the copy's bodies go (default: db)"))
    .addOption(valueOption('--s3-endpoint <URL>', 'An S3-compatible server to use instead of AWS'))
    .addOption(valueOption('--config <FILE>', 'Read settings from a JSON or YAML file'))
    .addOption(logFormatOption())
    .option('--json', 'Print the result as JSON')
    .action(copy);
}
