import type { Command } from 'commander';
import { sleep, systemClock } from '../../../core/clock.ts';
import { codeOf, invalidUsage } from '../../../core/errors.ts';
import { maskPasswords } from '../../../core/settings/secrets.ts';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { type StoreFlags, seedsOption, settingsCommand } from '../../../feature-support/commands/options.ts';
import { tell } from '../../../feature-support/commands/output.ts';
import {
  addServerOptions,
  type ServerFlags,
  serverOptionsOf,
  whileServing,
} from '../../../feature-support/commands/serving.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';
import type { Contributions } from '../../../feature-support/context.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';
import { seedSources } from './seed.ts';
import { checkBeforeWork, workAndReport } from './work-and-report.ts';

type Flags = StoreFlags & ServerFlags & { seeds?: string[]; serve?: boolean; untilDone?: boolean };

const POLL_MS = 20;

/** Also ends, or fails, if the work does so first. */
async function untilWorkerRuns(crawl: Crawl, working: Promise<void>): Promise<void> {
  const ended = working.then(() => true);
  const pause = (): Promise<boolean> => sleep(systemClock, POLL_MS).then(() => false);
  // The worker handles an unavailable store, so errors are ignored here.
  while (!(await Promise.race([ended, pause()])) && !(await crawl.hasWorkers().catch(() => false)));
}

async function crawlSites(typed: string[], flags: Flags, features: readonly Contributions[]): Promise<void> {
  const signal = stopSignal();
  if (!flags.serve && [flags.port, flags.bind, flags.token, flags.allowHost].some((flag) => flag !== undefined)) {
    throw invalidUsage('--port, --bind, --token and --allow-host need --serve. Add it.');
  }
  const serving = flags.serve ? await serverOptionsOf(flags) : null;
  const config = await resolveConfig(flags);
  await checkBeforeWork(features, config);
  const { urls, files, isEmpty } = seedSources(typed, flags.seeds, config.seeds);
  try {
    await withCrawl(config, { create: !isEmpty || serving !== null }, async (crawl) => {
      const addSeeds = () => crawl.seed(urls, { files, sameSitesOnly: config.store === undefined, signal });
      if (!serving) return workAndReport(crawl, flags, { seeds: await addSeeds() });
      let markStarted = (): void => {};
      const started = new Promise<void>((resolve) => {
        markStarted = resolve;
      });
      const roles = [config.settings.role ?? []].flat().join();
      await whileServing(crawl, { ...serving, started }, async ({ url }) => {
        const untilDone = flags.untilDone === true;
        try {
          const working = workAndReport(crawl, flags, { seeds: await addSeeds(), untilDone });
          if (roles === '' || /crawl|render/i.test(roles)) await untilWorkerRuns(crawl, working);
          markStarted();
          tell(`The dashboard is at ${url}`);
          if (!untilDone) tell('When the crawl is done, it waits for more work. Ctrl-C stops it.');
          await working;
        } finally {
          markStarted();
        }
      });
    });
  } catch (error) {
    if (!isEmpty || codeOf(error) !== 'store-missing') throw error;
    const example = shellLine(['crawl', 'https://example.com/'], flags);
    const store = maskPasswords(config.store ?? './crawl-data');
    throw invalidUsage(`There is no crawl to resume in ${store}. Give a URL or --seeds, as in: ${example}`);
  }
}

export function register(program: Command, features: readonly Contributions[]): void {
  const command = settingsCommand(
    program,
    'crawl',
    'Add seeds and settings, then work until done; run again, it resumes',
  )
    .argument('[URL...]', 'Where to start')
    .addOption(seedsOption())
    .option('--serve', 'Also serve the dashboard and the HTTP API, and wait for more work when done')
    .option('--until-done', 'With --serve, end when the crawl is done');
  addServerOptions(command).action((typed: string[], flags: Flags) => crawlSites(typed, flags, features));
}
