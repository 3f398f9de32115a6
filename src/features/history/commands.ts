import type { Command, Option } from 'commander';
import { EXIT } from '../../feature-support/commands/failure.ts';
import { counted, table } from '../../feature-support/commands/format.ts';
import { canHighlight, highlighted } from '../../feature-support/commands/highlight.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../feature-support/commands/options.ts';
import { inertText, printJson, report, tell, write } from '../../feature-support/commands/output.ts';
import { stopSignal } from '../../feature-support/commands/signals.ts';
import type { ArchiveOptions, ArchiveSummary, PageVersion } from './types.ts';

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

export function registerHistory(program: Command): void {
  reportCommand(program, 'history', "List a URL's versions")
    .argument('<URL>')
    .action((url: string, flags: StoreFlags) =>
      withStore(flags, async (crawl) => report(flags, await crawl.history(url), (all) => historyLines(all, url))),
    );
}

export function registerDiff(program: Command): void {
  reportCommand(program, 'diff', "Show how a page's text changed")
    .argument('<URL>')
    .addOption(valueOption('--from <VERSION|DATE>', 'The older version (default: the one before --to)'))
    .addOption(valueOption('--to <VERSION|DATE>', 'The newer version (default: the newest)'))
    .action((url: string, flags: StoreFlags & { from?: string; to?: string }) =>
      withStore(flags, async (crawl) => {
        const marks = !flags.json && canHighlight();
        const result = await crawl.diff(url, { from: flags.from, to: flags.to, marks });
        const { from, to, diff, otherChanges } = result;
        if (flags.json) return printJson(result);
        if (!from)
          return tell(`${result.url} has no version before version ${to.version}, so there is nothing to compare.`);
        if (diff !== '') return write(highlighted(diff, result.marks, inertText));
        const others = otherChanges.length > 0 ? ` They differ in: ${otherChanges.join(', ')}.` : '';
        return tell(`Versions ${from.version} and ${to.version} have the same text.${others}`);
      }),
    );
}

/** The flags that say what to archive, which a schedule takes too. */
export const archiveOptions = (): Option[] => [
  valueOption('--to <DIR|s3://…>', 'Move the bodies that only superseded versions use to this cold storage'),
  valueOption('--older-than <AGE>', 'Move only those superseded longer ago than this (default: 30d)'),
  valueOption('--storage-class <CLASS>', 'The S3 storage class of what is moved, such as GLACIER_IR'),
  valueOption('--keep <AGE>', 'Delete versions and attempts older than this, such as 365d; never a current page'),
  valueOption('--grace <TIME>', 'How long an emptied file stays for those who are reading it (default: 2s)'),
];

function summaryLines(
  { dryRun, moved, deleted, freedBytes, unreadable }: ArchiveSummary,
  flags: ArchiveOptions,
): string[] {
  const bodies = (of: ArchiveSummary['moved']): string =>
    `${counted(of.bodies, 'body', 'bodies')} (${counted(of.bytes, 'byte')})`;
  const rows = `${counted(deleted.versions, 'version')}, ${counted(deleted.attempts, 'attempt')}`;
  return [
    flags.to !== undefined && `${dryRun ? 'Would move' : 'Moved'} ${bodies(moved)} to ${flags.to}.`,
    (flags.keep !== undefined || deleted.bodies > 0) &&
      `${dryRun ? 'Would delete' : 'Deleted'} ${rows} and ${bodies(deleted)}.`,
    dryRun ? 'This was a dry run. Nothing was changed.' : `Freed ${counted(freedBytes, 'byte')}.`,
    unreadable > 0 && `${counted(unreadable, 'body', 'bodies')} could not be read, and stayed. Run "verify".`,
  ].filter((line) => line !== false);
}

export function registerArchive(program: Command): void {
  const command = reportCommand(program, 'archive', 'Move old versions to cold storage, and delete older history');
  for (const option of archiveOptions()) command.addOption(option);
  command
    .option('--dry-run', 'Say what would be done, and change nothing')
    .action((flags: StoreFlags & ArchiveOptions) =>
      withStore(flags, async (crawl) => {
        const { to, olderThan, storageClass, keep, grace, dryRun } = flags;
        const summary = await crawl.archive({ to, olderThan, storageClass, keep, grace, dryRun, signal: stopSignal() });
        if (summary.unreadable > 0) process.exitCode = EXIT.failure;
        await report(flags, summary, () => summaryLines(summary, flags));
      }),
    );
}
