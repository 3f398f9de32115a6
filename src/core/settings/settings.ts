import { messageOf, TreadlightError } from '../errors.ts';
import { nearestName } from '../nearest-name.ts';
import { maskSecrets } from './secrets.ts';
import { SETTINGS, type Setting } from './setting-table.ts';

export type SettingName = keyof typeof SETTINGS;

/** Every setting's value. Durations are in milliseconds and sizes in bytes. */
export type Settings = { readonly [Name in SettingName]: (typeof SETTINGS)[Name]['fallback'] };

type Written<T> = T extends readonly (infer Item)[] ? Item | readonly Item[] : T extends number ? number | string : T;

/** Settings as a user writes them: `delay: '2s'`, `exclude: '/cart/*'`. */
export type SettingOptions = { [Name in SettingName]?: Written<NonNullable<Settings[Name]>> };

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

const DEFAULTS = Object.fromEntries(SETTING_NAMES.map((name) => [name, SETTINGS[name].fallback])) as Settings;

export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

export const variableOf = (name: string): string =>
  `TREADLIGHT_${flagOf(name).slice(2).replaceAll('-', '_').toUpperCase()}`;

/** Takes `maxDepth`, `max-depth`, `--max-depth` or `MAX_DEPTH`. `others` are names that a suggestion may offer too. */
export function settingNamed(written: string, others: readonly string[] = []): SettingName {
  const folded = written.replace(/[-_\s]/g, '').toLowerCase();
  const name = SETTING_NAMES.find((each) => each.toLowerCase() === folded);
  if (name) return name;
  const nearest = nearestName(written, [...SETTING_NAMES, ...others]);
  const remedy = nearest ? `Did you mean "${nearest}"?` : 'See "treadlight crawl --help" for the names.';
  throw new TreadlightError('invalid-setting', `There is no setting ${JSON.stringify(written)}. ${remedy}`);
}

/** Checks what a user gave. Null and undefined count as not given. */
export function readSettings(given: Readonly<Record<string, unknown>>, others?: readonly string[]): Partial<Settings> {
  const settings: Record<string, unknown> = {};
  for (const [written, value] of Object.entries(given)) {
    const name = settingNamed(written, others);
    if (value === undefined || value === null) continue;
    try {
      settings[name] = SETTINGS[name].read(value);
    } catch (error) {
      const shown = name === 'header' ? '' : `, not ${JSON.stringify(maskSecrets(name, value))}`;
      throw new TreadlightError('invalid-setting', `${flagOf(name)} takes ${messageOf(error)}${shown}.`);
    }
  }
  return settings;
}

export function withDefaults(...layers: Partial<Settings>[]): Settings {
  return Object.assign({}, DEFAULTS, ...layers);
}

/** The part of `settings` that a store keeps: nothing transient, and no secret. */
export function storablePart(settings: Partial<Settings>): Partial<Settings> {
  const stored = Object.entries(settings).filter(([name]) => !SETTINGS[name as SettingName].transient);
  return Object.fromEntries(stored.map(([name, value]) => [name, maskSecrets(name, value)]));
}

/** A value as a user would write it, without secrets. */
export function writtenValue(name: SettingName, value: unknown): unknown {
  const { format } = SETTINGS[name] as Setting<unknown>;
  return format && typeof value === 'number' ? format(value) : maskSecrets(name, value);
}

export function checkCombination(settings: Settings): void {
  if (settings.scope === 'any' && settings.contact.length === 0) {
    throw new TreadlightError(
      'invalid-setting',
      '--scope any needs --contact URL or --contact ADDRESS, so that site owners can reach you.',
    );
  }
  if (settings.minRevisit > settings.maxRevisit) {
    throw new TreadlightError('invalid-setting', '--min-revisit is longer than --max-revisit. Change one of them.');
  }
}

export const readsSitemaps = (settings: Settings): boolean =>
  settings.sitemaps ?? (settings.maxDepth === null && settings.scope !== 'any');

/** Whether a worker with these roles runs the engine. One that renders must, since it fetches what it renders. */
export const fetchesPages = (role: Settings['role']): boolean =>
  role.length === 0 || role.includes('crawl') || role.includes('render');
