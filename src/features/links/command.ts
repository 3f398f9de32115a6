import type { Command } from 'commander';
import { oneOf, readOption } from '../../core/settings/setting-values.ts';
import { EXIT } from '../../feature-support/commands/failure.ts';
import { counted, outcomePhrase } from '../../feature-support/commands/format.ts';
import { shellLine } from '../../feature-support/commands/next-steps.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags, valueOption } from '../../feature-support/commands/options.ts';
import { print, tell, textOutput } from '../../feature-support/commands/output.ts';
import { isUnchecked, type LinkFilter, type PageLink } from './links.ts';

type Flags = StoreFlags & Omit<LinkFilter, 'signal' | 'onLink'> & { format?: string };

const LINES_A_WRITE = 200;

function linkLine({ from, to, text, kind, outcome, reason, status, finalUrl, anchor, anchorFound }: PageLink): string {
  const pageStatus = outcome === null ? 'unknown' : outcomePhrase({ outcome, reason, status });
  const linkStatus = anchorFound === false ? 'no such anchor' : pageStatus;
  const label = text === null ? `(${kind})` : JSON.stringify(text);
  return `${from} -> ${to}${anchor ? `#${anchor}` : ''}  ${label}  ${linkStatus}${finalUrl === null ? '' : ` at ${finalUrl}`}`;
}

async function printLines(links: AsyncIterable<PageLink>, lineOf: (link: PageLink) => string): Promise<void> {
  const lines: string[] = [];
  for await (const link of links) if (lines.push(lineOf(link)) >= LINES_A_WRITE) await print(lines.splice(0));
  await print(lines);
}

function listLinks(flags: Flags): Promise<void> {
  const format = readOption('--format', flags.format ?? (flags.json ? 'jsonl' : 'text'), oneOf('text', 'jsonl', 'csv'));
  return withStore(flags, async (crawl) => {
    const { host = [], broken = false, assets = broken, anchors = false } = flags;
    const counts = { all: 0, shown: 0, unchecked: 0, unclear: 0 };
    const onLink = (link: PageLink): void => {
      counts.all++;
      if (isUnchecked(link)) counts.unchecked++;
      else if (link.outcome === 'dead' && !link.broken) counts.unclear++;
    };
    async function* shown(): AsyncGenerator<PageLink> {
      for await (const link of crawl.links({ host, broken, assets, anchors, onLink })) {
        // Set at once, so that it holds when the reader closes the pipe.
        if (broken) process.exitCode = EXIT.brokenLinks;
        counts.shown++;
        yield link;
      }
    }
    if (format === 'csv') await (await import('./csv.ts')).writeCsv(shown(), anchors, textOutput());
    else await printLines(shown(), format === 'jsonl' ? JSON.stringify : linkLine);
    if (format !== 'text') return;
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
    .option('--anchors', 'Also check that the page a link leads to has the anchor that it names')
    .addOption(valueOption('--format <FORMAT>', 'text, jsonl or csv (default: text, or jsonl with --json)'))
    .addOption(listOption('--host <HOST>', 'Only links on the pages of this host (repeatable)'))
    .action(listLinks);
}
