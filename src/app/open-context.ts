import type { BlobStore } from '../blobs/contract.ts';
import { systemClock } from '../core/clock.ts';
import { TreadlightError } from '../core/errors.ts';
import type { Hooks } from '../core/hooks.ts';
import { readSettings, withDefaults } from '../core/settings/settings.ts';
import type { RuleLoader } from '../engine/rules/rule-loader.ts';
import type { CrawlContext } from '../feature-support/context.ts';
import { type CrawlOptions, unstorablePart } from '../feature-support/options.ts';
import { readCycleSettings, readStoredSettings } from '../store/control/control.ts';
import type { Database } from '../store/database.ts';
import { FEATURES } from './crawl.ts';
import { driversOf, openDatabase, storeLocationOf, storeMissing } from './drivers.ts';

const NOT_SETTINGS = ['store', 'schema', 'create', 'onNotice', 'clock', 'filter', 'prioritize', 'extract'];

function hooksIn(options: CrawlOptions): Hooks {
  const { filter, prioritize, extract, onNotice } = options;
  for (const [name, value] of Object.entries({ filter, prioritize, extract, onNotice })) {
    if (value !== undefined && typeof value !== 'function') {
      throw new TreadlightError('invalid-setting', `The option ${name} takes a function.`);
    }
  }
  return { ...(filter && { filter }), ...(prioritize && { prioritize }), ...(extract && { extract }) };
}

/** Checks the options, and opens nothing yet. */
export function openContext(options: CrawlOptions): CrawlContext {
  const written = Object.entries(options).filter(([name]) => !NOT_SETTINGS.includes(name));
  const explicitSettings = readSettings(Object.fromEntries(written), NOT_SETTINGS);
  const location = storeLocationOf(options);
  const clock = options.clock ?? systemClock;
  const closing = new AbortController();
  const pending = new Set<Promise<unknown>>();
  const blobStores = new Map<string | null, Promise<BlobStore>>();
  let opening: Promise<Database | null> = Promise.resolve(null);
  let closed: Promise<void> | undefined;
  let isClosed = false;
  let ruleLoader: Promise<RuleLoader> | undefined;

  function open(create: boolean): Promise<Database | null> {
    if (isClosed) return Promise.reject(new TreadlightError('closed', 'The crawl is closed. Open it again.'));
    const attempt = opening.then((db) => db ?? openDatabase(location, clock, create, context.notify));
    opening = attempt.catch(() => null);
    return attempt;
  }

  async function openTier(tier: string | null): Promise<BlobStore> {
    const [db, settings] = [await context.database(), await context.settings()];
    return context.drivers.openBlobs(tier ?? context.drivers.blobLocation(settings), db, settings);
  }

  async function close(): Promise<void> {
    closing.abort();
    while (pending.size > 0) await Promise.allSettled(pending);
    isClosed = true;
    await Promise.allSettled([...blobStores.values()].map(async (blobs) => (await blobs).close()));
    await (await opening)?.close();
  }

  const context: CrawlContext = {
    options,
    features: FEATURES,
    get drivers() {
      return driversOf(context);
    },
    folder: location.folder,
    clock,
    explicitSettings,
    hooks: hooksIn(options),
    closing: closing.signal,
    notify: (notice) => options.onNotice?.(notice),
    exists: async () => (await open(false)) !== null,
    async database({ create } = { create: false }) {
      const db = await open(create && options.create !== false);
      if (!db) throw storeMissing(location);
      return db;
    },
    async settings() {
      const db = await open(false);
      const stored = db ? { ...(await readStoredSettings(db)), ...(await readCycleSettings(db)) } : {};
      return withDefaults(
        stored,
        context.settingsAreStored ? unstorablePart(explicitSettings, stored) : explicitSettings,
      );
    },
    settingsAreStored: false,
    async rules() {
      ruleLoader ??= import('../engine/rules/rule-loader.ts').then(
        (module) => new module.RuleLoader(context.hooks, context.notify),
      );
      return (await ruleLoader).load(await context.settings(), await open(false));
    },
    blobs(tier = null) {
      const blobs = blobStores.get(tier) ?? openTier(tier);
      if (!blobStores.has(tier)) blobs.catch(() => blobStores.delete(tier));
      blobStores.set(tier, blobs);
      return blobs;
    },
    inFolder: (store) => openContext({ ...options, store, create: true }),
    finishBeforeClose(work) {
      pending.add(work);
      return work.finally(() => pending.delete(work));
    },
    close() {
      closed ??= close();
      return closed;
    },
  };
  return context;
}
