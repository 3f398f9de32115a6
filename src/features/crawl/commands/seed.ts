import type { Command } from 'commander';
import { TreadlightError } from '../../../core/errors.ts';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { counted, number } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { type StoreFlags, seedsOption, settingsCommand } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';
import { seedSources } from './seed-sources.ts';

async function seed(typed: string[], flags: StoreFlags & { seeds?: string[]; remove?: boolean }): Promise<void> {
  const signal = stopSignal();
  const config = await resolveConfig(flags);
  // Only seeds that are named on the command line are ever removed.
  const { urls, files, isEmpty } = seedSources(typed, flags.seeds, flags.remove ? [] : config.seeds);
  if (isEmpty && (flags.remove || Object.keys(config.settings).length === 0)) {
    throw new TreadlightError('invalid-usage', 'No seeds were given. Name URLs, or a file with --seeds.');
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
