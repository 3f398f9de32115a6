import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { codeOf, invalidUsage } from '../../../core/errors.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { logFormatOption, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { print, tell } from '../../../feature-support/commands/output.ts';
import { stopSignal } from '../../../feature-support/commands/signals.ts';
import type { SiteName } from '../demo/sites.ts';
import { type Step, workAndReport } from './work-and-report.ts';

/** The demo's short delay must never become a setting of a real crawl. */
async function refuseUsedStore(store: string, schema: string | undefined): Promise<void> {
  try {
    await withCrawl({ store, schema, settings: {} }, { create: false }, (crawl) => crawl.progress());
  } catch (error) {
    if (codeOf(error) === 'store-missing') return;
    throw error;
  }
  throw invalidUsage(`${store} already holds a crawl. Give the demo a new --store, or none.`);
}

async function crawlDemo(origins: Record<SiteName, string>, flags: StoreFlags & { store: string }): Promise<void> {
  const seeds = Object.values(origins).map((origin) => `${origin}/`);
  const allowNet = [...new Set(seeds.map((seed) => `${new URL(seed).hostname}/32`))];
  const settings = { allowNet, delay: '100ms', retries: 1, retryDelay: '200ms', contact: 'demo@example.com' };
  const nextSteps: Step[] = [
    [['status'], 'see the counts again'],
    [['export', '--format', 'csv'], 'list the pages'],
    [['why', `${origins.garden}/members/`], 'see the robots.txt line that kept us out'],
    [['show', `${origins.garden}/moss`], 'print a stored page'],
    [['dead', 'list'], 'find the broken page'],
  ];
  tell(`Crawling three small sites that are served on this machine: ${seeds.join(' ')}`);
  await withCrawl({ store: flags.store, schema: flags.schema, settings }, { create: true }, async (crawl) =>
    workAndReport(crawl, flags, { seeds: await crawl.seed(seeds, { signal: stopSignal() }), nextSteps }),
  );
}

async function demo(flags: StoreFlags): Promise<void> {
  stopSignal();
  if (flags.store !== undefined) await refuseUsedStore(flags.store, flags.schema);
  const store = flags.store ?? (await mkdtemp(join(tmpdir(), 'treadlight-demo-')));
  const { withDemoWeb } = await import('../demo/serve.ts');
  await withDemoWeb((origins) => crawlDemo(origins, { ...flags, store }));
  if (!flags.json) await print(['', `Then crawl a site of your own: ${shellLine(['crawl', 'https://example.com/'])}`]);
}

export function register(program: Command): void {
  program
    .command('demo')
    .description('Serve a small web on this machine, and crawl it')
    .addOption(valueOption('--store <DIR|postgres://…>', 'A new store for it (default: a temporary folder)'))
    .addOption(valueOption('--schema <NAME>', 'The PostgreSQL schema (default: treadlight)'))
    .addOption(logFormatOption())
    .option('--json', 'Print the result as JSON')
    .action(demo);
}
