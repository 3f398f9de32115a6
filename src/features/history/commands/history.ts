import type { Command } from 'commander';
import { counted, table } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { PageVersion } from '../feature.ts';

function stateOf({ current, endedBy, archivedIn }: PageVersion): string {
  if (current) return 'current';
  return `${endedBy === 'removed' ? 'removed' : 'superseded'}${archivedIn ? ', archived' : ''}`;
}

function historyLines(versions: readonly PageVersion[], typed: string): string[] {
  if (!versions[0]) return [`${typed} has no stored version.`];
  // Times keep their milliseconds, so that `show --at` finds the same version from one.
  const rows = versions.map((each) => [
    each.version,
    each.changedAt,
    each.endedAt ?? '',
    stateOf(each),
    each.size ?? '',
    each.contentHash.slice(0, 12),
    each.title ?? '',
  ]);
  const heading = ['Version', 'From', 'Until', 'State', 'Bytes', 'Hash', 'Title'];
  return [`${versions[0].url} has ${counted(versions.length, 'version')}:`, ...table([heading, ...rows])];
}

export function register(program: Command): void {
  reportCommand(program, 'history', "List a URL's versions")
    .argument('<URL>')
    .action((url: string, flags: StoreFlags) =>
      withStore(flags, async (crawl) => report(flags, await crawl.history(url), (all) => historyLines(all, url))),
    );
}
