import type { Command } from 'commander';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { time } from '../../../feature-support/commands/format.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { type StoreFlags, settingsCommand } from '../../../feature-support/commands/options.ts';
import { report, tell } from '../../../feature-support/commands/output.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';
import type { Contributions } from '../../../feature-support/context.ts';
import { checkBeforeWork, workAndReport } from '../../crawl/index.ts';

type Flags = StoreFlags & { due?: boolean };

async function recrawl(flags: Flags, features: readonly Contributions[]): Promise<void> {
  const signal = stopSignal();
  const config = await resolveConfig(flags);
  await checkBeforeWork(features, config);
  await withCrawl(config, { create: false }, async (crawl) => {
    const { cycle, resumed, nextDueAt } = await crawl.recrawl({ due: flags.due === true, signal });
    const isNamed = config.settings.cycle !== undefined;
    if (resumed && !isNamed) tell(`Cycle ${cycle} is unfinished, so it goes on. To start afresh, add --cycle LABEL.`);
    if (cycle !== null) return workAndReport(crawl, flags);
    const nothingDue = `Nothing is due a revisit${nextDueAt ? ` until ${time(nextDueAt)}` : ''}.`;
    const closing = { ended: 'done', fetched: 0, seconds: 0, nextDueAt, ...(await crawl.status()) };
    await report(flags, closing, () => [isNamed ? 'Nothing was fetched. Give --cycle a new label.' : nothingDue]);
  });
}

export function register(program: Command, features: readonly Contributions[]): void {
  settingsCommand(program, 'recrawl', 'Open a cycle over all known URLs, then work until done')
    .option('--due', 'Take only the URLs that are due a revisit')
    .action((flags: Flags) => recrawl(flags, features));
}
