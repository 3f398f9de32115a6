import { invalidUsage } from '../../../core/errors.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { unseed } from '../../../store/frontier/seeds.ts';
import { hostOf } from '../../../url/host.ts';
import { pageParserOf } from '../../../url/routes.ts';
import { siteOf } from '../../../url/scope.ts';
import { enterCycle } from '../enter-cycle.ts';
import { checkSettings, storeSettings } from '../stored-settings.ts';
import type { Seed, SeedOptions, SeedSummary } from '../types.ts';
import { addSeeds } from './add-seeds.ts';
import { seedLineOf, withSeeds } from './seed-input.ts';
import type { SeedLine } from './seed-text.ts';

const SAMPLE = 1000;

/** A sample of the seeds that each open crawl was given last. The store has no index of its seeds. */
export const latestSeeds = new WeakMap<CrawlContext, readonly string[]>();

const linesOf = (seeds: Iterable<Seed>): SeedLine[] =>
  Array.from(typeof seeds === 'string' ? [seeds] : seeds, seedLineOf);

async function refuseOtherSites(context: CrawlContext, typed: readonly SeedLine[]): Promise<void> {
  if (typed.length === 0 || !(await context.exists())) return;
  const db = await context.database();
  if (!(await db.get('SELECT 1 FROM contents LIMIT 1'))) return;
  const sites = [...new Set(typed.map(({ url }) => siteOf(new URL(url).hostname)))];
  for (const site of sites) if (await db.get('SELECT 1 FROM scopes WHERE site = ? LIMIT 1', [site])) return;
  const other = (await db.get<{ site: string }>('SELECT site FROM scopes LIMIT 1'))?.site ?? 'another site';
  const remedy = `Add --store ${sites[0]}-data to keep ${sites[0]} apart, or --store crawl-data to mix them.`;
  throw invalidUsage(`${db.label} holds a crawl of ${other}. ${remedy}`);
}

async function applySeeds(
  batches: AsyncIterable<SeedLine[]>,
  signals: readonly (AbortSignal | undefined)[],
  apply: (batch: SeedLine[]) => Promise<number>,
): Promise<SeedSummary> {
  const summary: SeedSummary = { read: 0, changed: 0, sample: [] };
  for await (const batch of batches) {
    if (signals.some((signal) => signal?.aborted)) break;
    summary.read += batch.length;
    summary.changed += await apply(batch);
    summary.sample.push(...batch.slice(0, SAMPLE - summary.sample.length).map(({ url }) => url));
  }
  return summary;
}

export const seed = async (
  context: CrawlContext,
  seeds: Iterable<Seed> = [],
  options?: SeedOptions,
): Promise<SeedSummary> => addSeedLines(context, linesOf(seeds), options);

export async function addSeedLines(
  context: CrawlContext,
  typed: SeedLine[],
  options: SeedOptions = {},
): Promise<SeedSummary> {
  await checkSettings(context);
  if (options.sameSitesOnly) await refuseOtherSites(context, typed);
  return withSeeds(context, typed, options.files, async (batches) => {
    const db = await context.database({ create: true });
    await storeSettings(context, db);
    const cycle = await enterCycle(context, {
      hasSeeds: typed.length + (options.files?.length ?? 0) > 0,
      signal: options.signal,
    });
    const rules = await context.rules();
    const add = async (batch: SeedLine[]): Promise<number> =>
      cycle === null ? 0 : addSeeds(context, cycle, batch, rules);
    const summary = await applySeeds(batches, [options.signal, context.closing], add);
    latestSeeds.set(context, summary.sample);
    return summary;
  });
}

export async function removeSeeds(
  context: CrawlContext,
  seeds: Iterable<Seed> = [],
  options: SeedOptions = {},
): Promise<SeedSummary> {
  const typed = linesOf(seeds);
  const db = await context.database();
  const { settings } = await context.rules();
  const { politeBy } = settings;
  function remove(batch: SeedLine[]): Promise<number> {
    const urls = batch.flatMap(({ url, bare }) => (bare ? [url, url.replace('https:', 'http:')] : url));
    const targets = new Map(
      urls.flatMap((url) => pageParserOf(settings)(url) ?? []).map((target) => [target.key, target]),
    );
    const keys = [...targets.values()].map(({ hostname, key }) => ({ host: hostOf(hostname, politeBy), key }));
    return unseed(db, keys, politeBy);
  }
  const signals = [options.signal, context.closing];
  return withSeeds(context, typed, options.files, (batches) => applySeeds(batches, signals, remove));
}
