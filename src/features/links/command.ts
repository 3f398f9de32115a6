import type { Command } from 'commander';
import { EXIT } from '../../feature-support/commands/failure.ts';
import { counted, outcomePhrase } from '../../feature-support/commands/format.ts';
import { shellLine } from '../../feature-support/commands/next-steps.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags } from '../../feature-support/commands/options.ts';
import { print, tell } from '../../feature-support/commands/output.ts';
import type { LinkFilter, PageLink } from './links.ts';

type Flags = StoreFlags & Omit<LinkFilter, 'signal' | 'onLink'>;

const LINES_A_WRITE = 200;

function linkLine({ from, to, text, kind, outcome, reason, status, finalUrl }: PageLink): string {
  const linkStatus = outcome === null ? 'unknown' : outcomePhrase({ outcome, reason, status });
  const label = text === null ? `(${kind})` : JSON.stringify(text);
  return `${from} -> ${to}  ${label}  ${linkStatus}${finalUrl === null ? '' : ` at ${finalUrl}`}`;
}

/** Whether the link may be broken for all that the store knows. */
const isUnchecked = ({ outcome, status, broken }: PageLink): boolean =>
  !broken && (outcome === null || status === null);

function listLinks(flags: Flags): Promise<void> {
  return withStore(flags, async (crawl) => {
    const { host = [], broken = false, assets = broken } = flags;
    const counts = { all: 0, shown: 0, unchecked: 0, unclear: 0 };
    const lines: string[] = [];
    const onLink = (link: PageLink): void => {
      counts.all++;
      if (isUnchecked(link)) counts.unchecked++;
      else if (link.outcome === 'dead' && !link.broken) counts.unclear++;
    };
    for await (const link of crawl.links({ host, broken, assets, onLink })) {
      // Set at once, so that it holds when the reader closes the pipe.
      if (broken) process.exitCode = EXIT.brokenLinks;
      counts.shown++;
      if (lines.push(flags.json ? JSON.stringify(link) : linkLine(link)) >= LINES_A_WRITE) await print(lines.splice(0));
    }
    await print(lines);
    if (flags.json) return;
    tell(
      broken
        ? `${counted(counts.shown, 'broken link')} of ${counted(counts.all, 'link')}.`
        : `${counted(counts.all, 'link')}.`,
    );
    if (broken && counts.unclear > 0)
      tell(`Answered with a challenge (202) or only a part (206): ${counted(counts.unclear, 'link')}.`);
    if (!broken || counts.unchecked === 0) return;
    const isChecking = (await crawl.settings()).some(({ name, value }) => name === 'checkLinks' && value === true);
    const advice = isChecking
      ? `To see why, run: ${shellLine(['links', '--assets'], flags)}`
      : `To check outside links and assets, run: ${shellLine(['recrawl', '--check-links'], flags)}`;
    tell(`Not requested: ${counted(counts.unchecked, 'link')}. ${advice}`);
  });
}

export function register(program: Command): void {
  reportCommand(program, 'links', 'List the links of stored pages; with --json, as one object a line')
    .option('--broken', 'Only links and assets that fail or cannot be reached; exit code 4 if there are any')
    .option('--assets', 'Also the images, media, scripts and stylesheets that pages load')
    .option('--no-assets', 'With --broken, leave those out')
    .addOption(listOption('--host <HOST>', 'Only links on the pages of this host (repeatable)'))
    .action(listLinks);
}
