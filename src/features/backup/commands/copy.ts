import type { Command } from 'commander';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { logFormatOption, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import { copiedLines } from './backup.ts';

async function copy(flags: StoreFlags & { to: string; blobs?: string }): Promise<void> {
  // Here --schema and --blobs describe the copy, so the original is opened without them.
  const { store, schema, settings } = await resolveConfig(flags, ['s3Endpoint']);
  await withCrawl({ store, schema: undefined, settings }, { create: false }, async (crawl) =>
    report(flags, await crawl.copyTo(flags.to, { schema, blobs: flags.blobs }), copiedLines),
  );
}

export function register(program: Command): void {
  program
    .command('copy')
    .description('Copy a folder store, frontier included, into PostgreSQL')
    .addOption(valueOption('--store <DIR>', 'The store to copy (default: ./crawl-data)'))
    .addOption(valueOption('--to <postgres://…>', 'The database to copy it to').makeOptionMandatory())
    .addOption(valueOption('--schema <NAME>', 'An empty or missing schema there (default: treadlight)'))
    .addOption(valueOption('--blobs <db|s3://…|DIR>', "Where the copy's bodies go (default: db)"))
    .addOption(valueOption('--s3-endpoint <URL>', 'An S3-compatible server to use instead of AWS'))
    .addOption(valueOption('--config <FILE>', 'Read settings from a JSON or YAML file'))
    .addOption(logFormatOption())
    .option('--json', 'Print the result as JSON')
    .action(copy);
}
