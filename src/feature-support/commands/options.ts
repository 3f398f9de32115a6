import { type Command, InvalidArgumentError, Option } from 'commander';
import { SETTINGS, type Setting } from '../../core/settings/setting-table.ts';
import { flagOf, SETTING_NAMES, type SettingName, writtenValue } from '../../core/settings/settings.ts';
import { setLogFormat } from './output.ts';

export interface StoreFlags {
  store?: string;
  schema?: string;
  config?: string;
  json?: boolean;
}

/** The settings that say where bodies are, which reports need too. */
export const BLOB_SETTINGS: readonly SettingName[] = ['blobs', 's3Endpoint'];

function checked(value: string): string {
  if (/^--[a-z]/.test(value)) throw new InvalidArgumentError('That is a flag, so the value is missing');
  if (value.trim() === '') throw new InvalidArgumentError('It is empty');
  return value;
}

/** A flag that takes a value. The library checks what the value means. */
export const valueOption = (flags: string, help: string): Option => new Option(flags, help).argParser(checked);

/** A flag that may be given several times. */
export const listOption = (flags: string, help: string): Option =>
  new Option(flags, help).argParser((value, earlier: string[] | undefined) => [...(earlier ?? []), checked(value)]);

export const seedsOption = (): Option =>
  listOption('--seeds <FILE|-|s3://…>', 'Read seeds from a list, CSV or TSV file; - is standard input');

/** No option has a default, so that the library gets only what the user gave. */
export function settingOptions(name: SettingName): Option[] {
  const { argument, help, fallback, repeatable } = SETTINGS[name] as Setting<unknown>;
  const flag = flagOf(name);
  if (argument === null) return [new Option(flag, help), new Option(`--no-${flag.slice(2)}`, `Turn ${flag} off`)];
  if (repeatable) return [listOption(`${flag} <${argument}>`, `${help} (repeatable)`)];
  const note = fallback === null ? '' : ` (default: ${writtenValue(name, fallback)})`;
  return [valueOption(`${flag} <${argument}>`, help + note)];
}

/** It applies as soon as it is read, so that an error about another flag is logged in that format too. */
export const logFormatOption = (): Option =>
  new Option('--log-format <text|json>', 'How to write messages to standard error (default: text)').argParser(
    (value) => {
      if (value !== 'text' && value !== 'json') throw new InvalidArgumentError('It takes text or json');
      setLogFormat(value);
      return value;
    },
  );

const STORE_HELP = 'Where the crawl is kept (default: ./crawl-data)';

export function storeCommand(parent: Command, usage: string, description: string, storeHelp = STORE_HELP): Command {
  return parent
    .command(usage)
    .description(description)
    .addOption(valueOption('--store <DIR|postgres://…>', storeHelp))
    .addOption(valueOption('--schema <NAME>', 'The PostgreSQL schema (default: treadlight)'))
    .addOption(valueOption('--config <FILE>', 'Read settings from a JSON or YAML file'))
    .option('--json', 'Print the result as JSON')
    .addOption(logFormatOption());
}

/** A command that reads a store. */
export function reportCommand(parent: Command, usage: string, description: string): Command {
  const command = storeCommand(parent, usage, description);
  for (const option of BLOB_SETTINGS.flatMap(settingOptions)) command.addOption(option);
  return command;
}

/** A command that takes every setting. */
export function settingsCommand(parent: Command, usage: string, description: string): Command {
  const command = storeCommand(parent, usage, description);
  for (const name of SETTING_NAMES) {
    const group = SETTINGS[name].transient ? 'Settings for this command only:' : 'Settings that the store keeps:';
    for (const option of settingOptions(name)) command.addOption(option.helpGroup(group));
  }
  return command;
}
