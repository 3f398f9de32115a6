import { TreadlightError } from '../../core/errors.ts';
import { isMasked } from '../../core/settings/secrets.ts';
import { SETTINGS } from '../../core/settings/setting-table.ts';
import {
  checkCombination,
  flagOf,
  SETTING_NAMES,
  type SettingName,
  type Settings,
  settingNamed,
  storablePart,
  variableOf,
  withDefaults,
  writtenValue,
} from '../../core/settings/settings.ts';
import type { Contributions, CrawlContext } from '../../feature-support/context.ts';
import { readStoredSettings, requestRefilter, writeStoredSettings } from '../../store/control/control.ts';
import { clearTraps } from '../../store/control/resets.ts';
import type { Database } from '../../store/database.ts';
import type { KeptSetting } from './types.ts';

/** A change to one of these may let through a URL that was skipped. */
// biome-ignore format: a list
const RULES: SettingName[] = [
  'scope', 'include', 'exclude', 'blocklist', 'maxDepth', 'maxPagesPerHost', 'maxPagesPerCycle', 'maxHostsPerDomain',
  'notTrap', 'allowNet', 'accept', 'hooks', 'sitemaps', 'purpose',
];

const differs = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);
const displayValue = (name: SettingName, value: unknown): string =>
  [writtenValue(name, value) ?? []].flat().join(', ') || 'none';

/** --blobs may change only if the files have been copied to the new location. */
async function checkBodiesMoved(
  { drivers }: CrawlContext,
  db: Database,
  before: Settings,
  after: Settings,
): Promise<void> {
  const [from, to] = [drivers.blobLocation(before), drivers.blobLocation(after)];
  const file = from !== to && (await db.get<{ name: string }>('SELECT name FROM files WHERE tier IS NULL LIMIT 1'));
  if (!file) return;
  const blobs = await drivers.openBlobs(to, db, after);
  try {
    for await (const { name } of blobs.list(file.name.slice(0, -1))) if (name === file.name) return;
  } finally {
    await blobs.close();
  }
  const message = `This crawl keeps its bodies in ${from}, and ${to} lacks them. Leave --blobs out, or copy the files there first.`;
  throw new TreadlightError('invalid-setting', message);
}

async function changeSettings(
  context: CrawlContext,
  db: Database,
  change: (stored: Partial<Settings>) => Partial<Settings>,
): Promise<void> {
  const stored = await readStoredSettings(db);
  if (!differs(stored, change(stored))) return;
  const [before, after] = [withDefaults(stored), withDefaults(change(stored))];
  const hasUrls = Boolean(await db.get('SELECT 1 FROM urls LIMIT 1'));
  checkCombination(after);
  if (hasUrls && before.politeBy !== after.politeBy) {
    const message = `--polite-by is fixed when a store is made, and this one has ${before.politeBy}. Use a new --store.`;
    throw new TreadlightError('invalid-setting', message);
  }
  await checkBodiesMoved(context, db, before, after);
  const changed = SETTING_NAMES.filter((name) => differs(before[name], after[name]));
  await db.transaction(async (tx) => {
    await tx.lock('settings', 'exclusive');
    await writeStoredSettings(tx, change(await readStoredSettings(tx)));
    if (changed.includes('notTrap')) await clearTraps(tx);
    if (hasUrls && changed.some((name) => RULES.includes(name))) await requestRefilter(tx, ['*']);
  });
  for (const name of changed.filter((each) => hasUrls || each in stored)) {
    const message = `${flagOf(name)} is now ${displayValue(name, after[name])}; it was ${displayValue(name, before[name])}.`;
    context.notify({ level: 'info', code: 'setting-replaced', message });
  }
}

/** Throws for settings that cannot work, before anything is created or changed. */
export async function checkSettings(context: CrawlContext): Promise<void> {
  const { settings } = await context.rules();
  checkCombination(settings);
  for (const feature of context.features) await feature.checkSettings?.(settings);
}

/** Throws if a worker with these settings could not run on this machine. */
export async function checkWorker(features: readonly Contributions[], settings: Settings): Promise<void> {
  for (const feature of features) await feature.checkWorker?.(settings);
}

/** Stores the explicit settings. They are applied once, so a later change by others stays. */
export async function storeSettings(context: CrawlContext, db: Database): Promise<void> {
  if (context.settingsAreStored) return;
  await changeSettings(context, db, (stored) => ({ ...stored, ...storablePart(context.explicitSettings) }));
  context.settingsAreStored = true;
}

/** Checks the settings, secrets included, and stores the explicit ones. It makes the store if there is none. */
export async function applySettings(context: CrawlContext): Promise<Database> {
  await checkSettings(context);
  const db = await context.database({ create: true });
  checkSecrets(await context.settings());
  await storeSettings(context, db);
  return db;
}

export function checkSecrets(settings: Settings): void {
  const name = SETTING_NAMES.find((each) => isMasked(each, settings[each]));
  if (!name) return;
  const message = `This crawl uses ${flagOf(name)} ${displayValue(name, settings[name])}, and secrets are never kept. Give ${flagOf(name)} again, or set ${variableOf(name)}.`;
  throw new TreadlightError('missing-requirement', message);
}

export async function listSettings(context: CrawlContext): Promise<KeptSetting[]> {
  const stored = await readStoredSettings(await context.database());
  const settings = withDefaults(stored);
  const names = SETTING_NAMES.filter((name) => !SETTINGS[name].transient);
  return names.map((name) => ({ name, value: writtenValue(name, settings[name]), kept: name in stored }));
}

export async function unsetSettings(context: CrawlContext, written: readonly string[]): Promise<void> {
  const names: string[] = written.map((name) => settingNamed(name));
  const without = (stored: Partial<Settings>): Partial<Settings> =>
    Object.fromEntries(Object.entries(stored).filter(([name]) => !names.includes(name)));
  await changeSettings(context, await context.database(), without);
}
