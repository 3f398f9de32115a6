import { once } from 'node:events';
import type { Command } from 'commander';
import { codeOf } from '../core/errors.ts';
import { resolveConfig } from '../feature-support/commands/config.ts';
import { shellLine } from '../feature-support/commands/next-steps.ts';
import { withCrawl } from '../feature-support/commands/open.ts';
import { type StoreFlags, settingsCommand } from '../feature-support/commands/options.ts';
import { report, tell } from '../feature-support/commands/output.ts';
import {
  addServerOptions,
  type ServerFlags,
  serverOptionsOf,
  whileServing,
} from '../feature-support/commands/serving.ts';
import { markDrained, stopSignal } from '../feature-support/commands/signals.ts';

async function serve(flags: StoreFlags & ServerFlags): Promise<void> {
  const signal = stopSignal();
  const options = await serverOptionsOf(flags);
  const config = await resolveConfig(flags);
  await withCrawl(config, { create: true }, async (crawl) => {
    const isNew = await crawl.progress().then(
      () => false,
      (error: unknown) => codeOf(error) === 'store-missing' || Promise.reject(error),
    );
    await whileServing(crawl, options, async ({ url }) => {
      if (isNew || Object.keys(config.settings).length > 0) await crawl.seed([], { signal });
      const { store, workers } = await crawl.status();
      if (isNew) tell(`There was no crawl in ${store}, so an empty one was made.`);
      await report(flags, { url, store }, () => [`Serving ${store} at ${url}`]);
      if (workers.length === 0) tell(`No worker is running. To fetch pages, also run: ${shellLine(['work'], flags)}`);
      if (!signal.aborted) await once(signal, 'abort');
    });
    markDrained();
  });
}

export function register(program: Command): void {
  addServerOptions(
    settingsCommand(program, 'serve', 'Serve the dashboard and the HTTP API; it fetches nothing'),
  ).action(serve);
}
