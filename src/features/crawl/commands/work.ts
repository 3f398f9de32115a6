import { type Command, Option } from 'commander';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { type StoreFlags, settingsCommand } from '../../../feature-support/commands/options.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';
import { workAndReport } from './work-and-report.ts';

async function work(flags: StoreFlags & { untilDone?: boolean; continuous?: boolean }): Promise<void> {
  stopSignal();
  await withCrawl(await resolveConfig(flags), { create: false }, (crawl) =>
    workAndReport(crawl, flags, { untilDone: flags.untilDone === true, continuous: flags.continuous === true }),
  );
}

export function register(program: Command): void {
  settingsCommand(program, 'work', 'Join a crawl as a worker')
    .option('--until-done', 'End when the crawl is done, instead of waiting for more')
    .addOption(
      new Option('--continuous', 'Keep opening cycles over the URLs that are due a revisit').conflicts('untilDone'),
    )
    .action(work);
}
