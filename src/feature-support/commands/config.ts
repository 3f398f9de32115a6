import { TreadlightError } from '../../core/errors.ts';
import { SETTINGS } from '../../core/settings/setting-table.ts';
import {
  readSettings,
  SETTING_NAMES,
  type SettingName,
  settingNamed,
  variableOf,
} from '../../core/settings/settings.ts';
import type { StoreFlags } from './options.ts';

/** What the user gave, as written. Flags beat variables, and variables beat the config file. */
export interface CommandConfig {
  store: string | undefined;
  schema: string | undefined;
  /** From a variable or the config file: seed files and URLs. */
  seeds: string[];
  settings: Partial<Record<SettingName, unknown>>;
}

type Layer = Record<string, unknown>;

const NOT_SETTINGS = ['store', 'schema', 'seeds'];

/** Says where a rejected value came from, since the message names only the flag. */
function attributed<T>(source: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TreadlightError ? new TreadlightError(error.code, `${source}: ${error.message}`) : error;
  }
}

/** A list in a variable is a JSON array, or has an item a line. */
function listIn(value: string): unknown {
  try {
    if (value.startsWith('[')) return JSON.parse(value);
  } catch {
    // A pattern may start with a bracket too.
  }
  return value.split(/\r?\n/).filter((line) => line.trim() !== '');
}

function variable(name: string): unknown {
  const value = process.env[variableOf(name)]?.trim();
  const isList = name === 'seeds' || SETTINGS[name as SettingName]?.repeatable;
  return value ? (isList ? listIn(value) : value) : undefined;
}

async function configLayer(path: string): Promise<Layer> {
  const { readConfigFile } = await import('../../parse/user-files/config-file.ts');
  const layer: Layer = {};
  for (const [written, value] of Object.entries(await readConfigFile(path))) {
    const other = NOT_SETTINGS.find((name) => name === written.trim().replace(/^--/, '').toLowerCase());
    const name = other ?? attributed(path, () => settingNamed(written, NOT_SETTINGS));
    if (name in layer) throw new TreadlightError('invalid-file', `${path} gives ${name} twice. Keep one.`);
    const items = name === 'seeds' ? [value].flat() : [value];
    if (other && value !== null && items.some((item) => typeof item !== 'string')) {
      throw new TreadlightError('invalid-file', `${path}: ${name} takes text. Put its value in quotes.`);
    }
    layer[name] = value;
  }
  return layer;
}

/** Of the settings, only `names` are read. */
export async function resolveConfig(
  flags: StoreFlags,
  names: readonly SettingName[] = SETTING_NAMES,
): Promise<CommandConfig> {
  const configPath = flags.config ?? (variable('config') as string | undefined);
  const fileLayer = configPath === undefined ? {} : await configLayer(configPath);
  const fromEnvironment = (name: string): unknown => variable(name) ?? fileLayer[name] ?? undefined;
  const settings: CommandConfig['settings'] = {};
  for (const name of names) {
    const flag = (flags as Layer)[name];
    const value = flag ?? fromEnvironment(name);
    if (value === undefined) continue;
    const source = variable(name) === undefined ? String(configPath) : variableOf(name);
    if (flag === undefined) attributed(source, () => readSettings({ [name]: value }));
    settings[name] = value;
  }
  return {
    store: flags.store ?? (fromEnvironment('store') as string | undefined),
    schema: flags.schema ?? (fromEnvironment('schema') as string | undefined),
    seeds: [fromEnvironment('seeds') ?? []].flat().map(String),
    settings,
  };
}
