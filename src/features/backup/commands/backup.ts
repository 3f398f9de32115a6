import type { Command } from 'commander';
import { TreadlightError } from '../../../core/errors.ts';
import { counted } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { CopySummary } from '../feature.ts';

export function copiedLines({ to, urls, bodies, archivedFiles }: CopySummary): string[] {
  const archived = `Not copied: ${counted(archivedFiles, 'archived file')}, which both stores now refer to.`;
  return [
    `Copied ${counted(urls, 'URL')} and ${counted(bodies, 'body', 'bodies')} to ${to}.`,
    ...(archivedFiles > 0 ? [archived] : []),
  ];
}

function backup(folder: string | undefined, flags: StoreFlags & { to?: string }): Promise<void> {
  const [to, another] = [folder, flags.to].filter((each) => each !== undefined);
  if (to === undefined || another !== undefined) {
    throw new TreadlightError('invalid-usage', 'Name one new folder for the backup, as in "backup --to DIR".');
  }
  return withStore(flags, async (crawl) => report(flags, await crawl.backup(to), copiedLines));
}

export function register(program: Command): void {
  reportCommand(program, 'backup', 'Make a consistent copy of a folder store, even while it runs')
    .argument('[DIR]', 'The same as --to')
    .addOption(valueOption('--to <DIR>', 'A new or empty folder'))
    .action(backup);
}
