import type { Command } from 'commander';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { inertText, printJson, tell, write } from '../../../feature-support/commands/output.ts';

type Flags = StoreFlags & { from?: string; to?: string };

export function register(program: Command): void {
  reportCommand(program, 'diff', "Show how a page's text changed")
    .argument('<URL>')
    .addOption(valueOption('--from <VERSION|DATE>', 'The older version (default: the one before --to)'))
    .addOption(valueOption('--to <VERSION|DATE>', 'The newer version (default: the newest)'))
    .action((url: string, flags: Flags) =>
      withStore(flags, async (crawl) => {
        const result = await crawl.diff(url, { from: flags.from, to: flags.to });
        const { from, to, diff, otherChanges } = result;
        if (flags.json) return printJson(result);
        if (!from)
          return tell(`${result.url} has no version before version ${to.version}, so there is nothing to compare.`);
        if (diff !== '') return write(inertText(diff));
        const others = otherChanges.length > 0 ? ` They differ in: ${otherChanges.join(', ')}.` : '';
        return tell(`Versions ${from.version} and ${to.version} have the same text.${others}`);
      }),
    );
}
