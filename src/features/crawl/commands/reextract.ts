import type { Command } from 'commander';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { EXIT } from '../../../feature-support/commands/failure.ts';
import { counted, number } from '../../../feature-support/commands/format.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import {
  BLOB_SETTINGS,
  listOption,
  reportCommand,
  type StoreFlags,
  valueOption,
} from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';

async function reextract(flags: StoreFlags & { host?: string[] }): Promise<void> {
  const signal = stopSignal();
  const config = await resolveConfig(flags, [...BLOB_SETTINGS, 'hooks']);
  const summary = await withCrawl(config, { create: false }, (crawl) => crawl.reextract({ host: flags.host, signal }));
  if (summary.failed > 0) process.exitCode = EXIT.failure;
  await report(flags, summary, ({ pages, changed, failed }) => [
    `Ran the extract hook on ${counted(pages, 'page')}: ${number(changed)} changed, ${number(failed)} failed.`,
  ]);
}

export function register(program: Command): void {
  reportCommand(program, 'reextract', 'Run the extract hook again over the stored pages, with no request')
    .addOption(valueOption('--hooks <FILE>', "The module that exports extract, if not the crawl's; the store keeps it"))
    .addOption(listOption('--host <HOST>', 'Only this host (repeatable)'))
    .action(reextract);
}
