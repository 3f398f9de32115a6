// Where a single request waits its turn: in the crawl's store, or in the user's cache, which is a store without URLs.
import { mkdir } from 'node:fs/promises';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import { hostCacheFolder, isHostCache } from '../../core/host-cache.ts';
import { readSettings, type Settings, withDefaults } from '../../core/settings/settings.ts';
import type { ReplyCache } from '../../engine/load/reply-cache.ts';
import { RuleLoader } from '../../engine/rules/rule-loader.ts';
import type { WorkerDeps } from '../../engine/worker/deps.ts';
import { runGuest } from '../../engine/worker/run-guest.ts';
import type { Worker } from '../../engine/worker/worker.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { HttpTransport } from '../../http/http-transport.ts';
import { readCycleSettings, readStoredSettings } from '../../store/control/control.ts';
import { readLatestCycle } from '../../store/cycles/close-cycle.ts';
import type { Database } from '../../store/database.ts';
import { type Frontier, frontierOf } from '../../store/frontier/frontier.ts';
import { forgetIdleHosts } from '../../store/maintenance/forget-hosts.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { scopeEntryOf } from '../../url/scope.ts';
import { checkSecrets } from '../crawl/index.ts';
import type { GetOptions } from './types.ts';

export interface Passage extends GetOptions {
  target: ParsedUrl;
  replyCache: ReplyCache;
  signal: AbortSignal;
}

async function openCache(cache: CrawlContext, folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await forgetIdleHosts(await cache.database({ create: true }));
  } catch (error) {
    if (codeOf(error) === 'closed') throw error;
    const remedy = 'Delete that folder, or set XDG_CACHE_HOME to one that can be written.';
    const message = `The cache of robots.txt and delays in ${folder} cannot be used (${messageOf(error)}). ${remedy}`;
    throw new TreadlightError('store-unusable', message, { cause: error });
  }
}

/** Gives `use` the crawl whose store is the gate. That store then exists. */
export async function withGate<T>(context: CrawlContext, use: (gate: CrawlContext) => Promise<T>): Promise<T> {
  const hasStore = context.options.store !== undefined || (await context.exists());
  const gate = hasStore ? context : context.inFolder(hostCacheFolder());
  try {
    await (isHostCache(gate.folder) ? openCache(gate, gate.folder as string) : gate.database({ create: true }));
    return await use(gate);
  } finally {
    if (gate !== context) await gate.close();
  }
}

/** Explicit settings hold for this request only. They cannot lift a crawl's blocklists or shorten its delay. */
async function settingsOf(gate: CrawlContext, db: Database, { render }: GetOptions): Promise<Settings> {
  const settings = await gate.settings();
  const stored = withDefaults(await readStoredSettings(db), await readCycleSettings(db));
  const leastDelay = (await readLatestCycle(db)) ? stored.delay : 0;
  checkSecrets(settings);
  for (const feature of gate.features) await feature.checkSettings?.(settings);
  return {
    ...settings,
    ...readSettings({ render }),
    politeBy: stored.politeBy,
    delay: Math.max(settings.delay, leastDelay),
    blocklist: [...new Set([...stored.blocklist, ...settings.blocklist])],
    // Somebody is waiting for the answer, so only retries that they asked for are made.
    retries: gate.explicitSettings.retries ?? 0,
    hooks: null,
    maxPages: null,
    maxPagesPerCycle: null,
  };
}

/** Makes the URL count as a seed wherever `--header` values are concerned. */
function withSeed(frontier: Frontier, target: ParsedUrl): Frontier {
  const entry = scopeEntryOf(target);
  async function seededScopes(site: string): ReturnType<Frontier['rules']['seededScopes']> {
    const { all, byHttp, lacksSchemes } = await frontier.rules.seededScopes(site);
    const own = site === entry.site ? [entry] : [];
    return {
      all: [...all, ...own],
      byHttp: target.url.startsWith('http:') ? [...byHttp, ...own] : byHttp,
      lacksSchemes,
    };
  }
  return { ...frontier, rules: { ...frontier.rules, seededScopes } };
}

/** The cache keeps no record of which pages were read. */
const withoutAttempts = (frontier: Frontier): Frontier => ({
  ...frontier,
  commit: (batch) => frontier.commit({ ...batch, attempts: [] }),
});

/** Runs `use` with a worker that may send loads. Null if the crawl is paused, or the signal aborts. */
export async function passGate<T>(
  gate: CrawlContext,
  passage: Passage,
  use: (worker: Worker) => Promise<T | null>,
): Promise<T | null> {
  const { clock, notify, blobs } = gate;
  const isCache = isHostCache(gate.folder);
  const db = await gate.database();
  const hasOwnHeaders = ((await readStoredSettings(db)).header ?? []).length > 0;
  const { target, replyCache, signal, sendHeaders = !hasOwnHeaders } = passage;
  const frontier = isCache ? withoutAttempts(frontierOf(db)) : frontierOf(db);
  const ruleLoader = new RuleLoader({}, notify);
  const cache = await gate.drivers.openCache();
  const deps: WorkerDeps = {
    ...{ clock, notify, blobs, cache, sql: db, extensions: [], observers: [], runId: '' },
    frontier: sendHeaders ? withSeed(frontier, target) : frontier,
    createTransport: (options) => new HttpTransport(options),
    loadRules: async () => ruleLoader.load(await settingsOf(gate, db, passage), db),
    guest: { fetches: 'loads', replyCache },
  };
  return runGuest(deps, signal, use).finally(() => cache.close());
}
