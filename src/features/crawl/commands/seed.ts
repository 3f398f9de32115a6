import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { invalidUsage } from '../../../core/errors.ts';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { counted, number } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { type StoreFlags, seedsOption, settingsCommand } from '../../../feature-support/commands/options.ts';
import { report, tell } from '../../../feature-support/commands/output.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';
import type { SeedOptions } from '../types.ts';

const FILE_NAME = /^(?:-$|s3:\/\/|[./~\\])|\\|\.(?:txt|csv|tsv|gz|list|lst)$|^[^.:]*$/i;

const namesFile = (item: string): boolean => !/^https?:\/\//i.test(item) && (FILE_NAME.test(item) || existsSync(item));

/** `configured` is `seeds` from a variable or the config file, which may hold URLs as well as files. --seeds replaces it. */
export function seedSources(
  urls: readonly string[],
  flag: readonly string[] | undefined,
  configured: readonly string[],
): { urls: string[]; files: NonNullable<SeedOptions['files']>; isEmpty: boolean } {
  const names = [...new Set(flag ?? configured.filter(namesFile))];
  const allUrls = [...urls, ...(flag ? [] : configured.filter((item) => !namesFile(item)))];
  if (names.includes('-') && process.stdin.isTTY) tell('Type the seeds, one a line, and end with Ctrl-D.');
  const files = names.map((name) => (name === '-' ? process.stdin : name));
  return { urls: allUrls, files, isEmpty: allUrls.length + files.length === 0 };
}

async function seed(typed: string[], flags: StoreFlags & { seeds?: string[]; remove?: boolean }): Promise<void> {
  const signal = stopSignal();
  const config = await resolveConfig(flags);
  // Only seeds that are named on the command line are ever removed.
  const { urls, files, isEmpty } = seedSources(typed, flags.seeds, flags.remove ? [] : config.seeds);
  if (isEmpty && (flags.remove || Object.keys(config.settings).length === 0)) {
    throw invalidUsage('No seeds were given. Name URLs, or a file with --seeds.');
  }
  await withCrawl(config, { create: !flags.remove }, async (crawl) => {
    const { read, changed } = await crawl[flags.remove ? 'removeSeeds' : 'seed'](urls, { files, signal });
    const outOf = read === changed ? '' : ` of the ${number(read)} given`;
    const sentence = flags.remove
      ? `Removed ${counted(changed, 'seed')}${outOf}. Stored pages stay.`
      : `Added ${counted(changed, 'new seed')}${outOf}. To fetch, run: ${shellLine(['crawl'], flags)}`;
    await report(flags, { read, changed }, () => [isEmpty ? 'Kept the settings.' : sentence]);
  });
}

export function register(program: Command): void {
  settingsCommand(program, 'seed', 'Add seeds and settings, or remove seeds, without fetching')
    .argument('[URL...]', 'The seeds')
    .addOption(seedsOption())
    .option('--remove', 'Remove these seeds; stored pages stay')
    .action(seed);
}
