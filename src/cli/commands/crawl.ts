import type { Command } from 'commander';
import { codeOf, TreadlightError } from '../../model/errors.ts';
import { maskPasswords } from '../../model/secrets.ts';
import { gatherGiven } from '../given.ts';
import { shellLine } from '../next-steps.ts';
import { withCrawl } from '../open.ts';
import { type StoreFlags, seedsOption, settingsCommand } from '../options.ts';
import { seedSources } from '../seed-sources.ts';
import { stopSignal } from '../signals.ts';
import { workAndReport } from '../work-and-report.ts';

async function crawlSites(typed: string[], flags: StoreFlags & { seeds?: string[] }): Promise<void> {
  const signal = stopSignal();
  const given = await gatherGiven(flags);
  const { urls, files, isEmpty } = seedSources(typed, flags.seeds, given.seeds);
  try {
    await withCrawl(given, { create: !isEmpty }, async (crawl) => {
      const seeds = await crawl.seed(urls, { files, sameSitesOnly: given.store === undefined, signal });
      await workAndReport(crawl, flags, { seeds });
    });
  } catch (error) {
    if (!isEmpty || codeOf(error) !== 'store-missing') throw error;
    const example = shellLine(['crawl', 'https://example.com/'], flags);
    const store = maskPasswords(given.store ?? './crawl-data');
    throw new TreadlightError(
      'invalid-usage',
      `There is no crawl to resume in ${store}. Give a URL or --seeds, as in: ${example}`,
    );
  }
}

export function register(program: Command): void {
  settingsCommand(program, 'crawl', 'Add seeds and settings, then work until done; run again, it resumes')
    .argument('[URL...]', 'Where to start')
    .addOption(seedsOption())
    .action(crawlSites);
}
