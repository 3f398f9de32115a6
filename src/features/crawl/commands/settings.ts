import type { Command } from 'commander';
import { flagOf } from '../../../core/settings/settings.ts';
import { section, table } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { KeptSetting } from '../types.ts';

function settingLines(settings: KeptSetting[]): string[] {
  const rows = (kept: boolean): string[] =>
    table(
      settings
        .filter((setting) => setting.kept === kept)
        .map(({ name, value }) => [flagOf(name), [value ?? []].flat().join(', ') || 'none']),
    );
  const stored = rows(true);
  return [
    ...(stored.length > 0 ? ['Kept in the store:', ...stored] : ['No setting is kept.']),
    ...section('Defaults:', rows(false)),
  ];
}

export function register(program: Command): void {
  reportCommand(program, 'settings', 'Show or clear kept settings')
    .addOption(listOption('--unset <NAME>', 'Return a setting, such as max-depth, to its default (repeatable)'))
    .action((flags: StoreFlags & { unset?: string[] }) =>
      withStore(flags, async (crawl) => {
        if (flags.unset) await crawl.unsetSettings(flags.unset.flatMap((names) => names.split(',')));
        await report(flags, await crawl.settings(), settingLines);
      }),
    );
}
