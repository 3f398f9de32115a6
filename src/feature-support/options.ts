import type { Clock } from '../core/clock.ts';
import type { Hooks } from '../core/hooks.ts';
import type { Notice } from '../core/notice.ts';
import type { SettingOptions } from '../core/settings/settings.ts';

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
