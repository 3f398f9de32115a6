import type { Clock } from '../core/clock.ts';
import type { Hooks } from '../core/hooks.ts';
import type { Notice } from '../core/notice.ts';
import { maskSecrets } from '../core/settings/secrets.ts';
import { SETTINGS } from '../core/settings/setting-table.ts';
import type { SettingName, SettingOptions, Settings } from '../core/settings/settings.ts';

/** The command line's flags in camel case, the hooks, and a few options that only a program needs. */
export interface CrawlOptions extends SettingOptions, Hooks {
  /** A folder or a `postgres://` URL. The default is `./crawl-data`. */
  store?: string;
  /** The PostgreSQL schema. The default is `treadlight`. */
  schema?: string;
  /** With false, a store that does not exist is an error. By default the first write creates it. */
  create?: boolean;
  onNotice?(notice: Notice): void;
  clock?: Clock;
}

/** The explicit settings that a store cannot hold: those for one command, and the secrets that it holds masked. */
export function unstorablePart(explicit: Partial<Settings>, stored: Partial<Settings>): Partial<Settings> {
  const isUnstorable = ([name, value]: [string, unknown]): boolean =>
    SETTINGS[name as SettingName].transient === true ||
    JSON.stringify(maskSecrets(name, value)) === JSON.stringify(stored[name as SettingName]);
  return Object.fromEntries(Object.entries(explicit).filter(isUnstorable));
}
