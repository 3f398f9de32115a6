import type { Command } from 'commander';
import { invalidUsage } from '../../../core/errors.ts';
import { counted, time } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report, reportEach, tell } from '../../../feature-support/commands/output.ts';
import type { DeadLetter, RefusedRetry } from '../dead-letters.ts';

type Flags = StoreFlags & { host?: string[]; cycle?: string; once?: boolean };

function deadLine({ url, reason, status, attempts, fetchedAt, detail }: DeadLetter): string {
  const cause = reason === 'status' ? `status ${status}` : reason;
  return `${url}  ${cause}  ${counted(attempts, 'attempt')}  ${time(fetchedAt)}${detail ? `  ${detail}` : ''}`;
}

function list(flags: Flags): Promise<void> {
  return withStore(flags, async (crawl) => {
    const count = await reportEach(flags, crawl.deadLetters(flags), deadLine);
    if (flags.json) return;
    tell(
      count === 0
        ? 'No dead letters.'
        : `${counted(count, 'dead letter')}. To queue them again, run: ${shellLine(['dead', 'retry'], flags)}`,
    );
  });
}

const refusalLine = ({ host, urls, detail, until }: RefusedRetry): string =>
  `Not queued: ${counted(urls, 'dead letter')} of ${host} (${detail}).${until ? ` Retry after ${time(until)}.` : ''}`;

function retry(urls: string[], flags: Flags): Promise<void> {
  if (urls.length > 0 && flags.host) throw invalidUsage('Give URLs or --host, not both.');
  const named = [
    ...urls.map((url) => ({ url })),
    ...(flags.host ?? []).flatMap((hosts) => hosts.split(',')).map((host) => ({ host })),
  ];
  return withStore(flags, async (crawl) => {
    // A wrong URL is refused before anything changes.
    for (const url of urls) await crawl.page(url);
    let queued = 0;
    const refused: RefusedRetry[] = [];
    for (const which of named.length > 0 ? named : [{}]) {
      const result = await crawl.retryDeadLetters({ ...which, once: flags.once });
      queued += result.queued;
      refused.push(...(result.refused ?? []));
    }
    const sentence = `Queued ${counted(queued, 'dead letter')} again. To fetch, run: ${shellLine(['crawl'], flags)}`;
    const lines = [...(queued > 0 ? [sentence] : []), ...refused.map(refusalLine)];
    await report(flags, { queued, ...(refused.length > 0 && { refused }) }, () =>
      lines.length > 0 ? lines : ['No dead letter matches.'],
    );
  });
}

export function register(program: Command): void {
  const dead = program
    .command('dead')
    .description('List or retry the URLs whose retries ran out, and media that could not be processed');
  reportCommand(dead, 'list', 'List dead letters; with --json, as one record a line')
    .addOption(listOption('--host <HOST>', 'Only this host (repeatable)'))
    .addOption(valueOption('--cycle <LABEL>', 'The dead letters of this cycle'))
    .action(list);
  reportCommand(dead, 'retry', 'Queue dead letters again')
    .argument('[URL...]', 'Only these URLs')
    .addOption(listOption('--host <HOST>', 'Only this host (repeatable)'))
    .option('--once', 'Give each a single try, and leave it dead if it is blocked or must wait long')
    .action(retry);
}
