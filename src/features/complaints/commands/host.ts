import type { Command } from 'commander';
import { TreadlightError } from '../../../core/errors.ts';
import { formatDuration } from '../../../core/settings/setting-values.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { HostDelay } from '../feature.ts';

type Flags = StoreFlags & { delay?: string; clear?: boolean };

const delayLine = ({ host, delayMs, hasOwnDelay }: HostDelay): string =>
  `${host}: delay ${formatDuration(delayMs)} (${hasOwnDelay ? 'its own' : "the crawl's"})`;

const listLines = (delays: HostDelay[]): string[] =>
  delays.length === 0 ? ['No host has a delay of its own.'] : delays.map(delayLine);

async function host(name: string | undefined, flags: Flags): Promise<void> {
  const { delay, clear } = flags;
  const isChange = delay !== undefined || clear;
  if (delay !== undefined && clear) throw new TreadlightError('invalid-usage', 'Give --delay or --clear, not both.');
  if (name === undefined) {
    if (isChange) throw new TreadlightError('invalid-usage', 'The host is missing. Name it, as in "host example.com".');
    return report(flags, await withStore(flags, (crawl) => crawl.hostDelays()), listLines);
  }
  const result = await withStore(flags, async (crawl) =>
    isChange ? crawl.setHostDelay(name, delay ?? null) : ((await crawl.hostDelays(name))[0] as HostDelay),
  );
  return report(flags, result, () => [delayLine(result)]);
}

export function register(program: Command): void {
  reportCommand(program, 'host', "Show or set one host's delay, or list the hosts that have their own")
    .argument('[HOST]')
    .addOption(valueOption('--delay <DURATION>', "Use this instead of the crawl's delay; a longer Crawl-delay wins"))
    .option('--clear', "Go back to the crawl's delay")
    .action(host);
}
