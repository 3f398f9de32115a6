import { resolve } from 'node:path';
import { invalidUsage, TreadlightError } from '../../core/errors.ts';
import { isMasked, maskPasswords } from '../../core/settings/secrets.ts';
import { SETTINGS } from '../../core/settings/setting-table.ts';
import { duration, formatDuration, readOption } from '../../core/settings/setting-values.ts';
import {
  flagOf,
  readSettings,
  SETTING_NAMES,
  type SettingName,
  type Settings,
  storablePart,
  variableOf,
  writtenValue,
} from '../../core/settings/settings.ts';
import { storableText } from '../../core/text.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { checkSettings, seedLineOf, storeSettings } from '../crawl/index.ts';
import { firstTime } from './cron.ts';
import { withScheduleSettings } from './settings.ts';
import { withDate } from './tables/fire.ts';
import {
  deleteSchedule,
  insertSchedule,
  readSchedules,
  refuseTakenName,
  type ScheduledTask,
  type StoredSchedule,
} from './tables/schedules.ts';
import type { Schedule, ScheduleOptions } from './types.ts';

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;

/** These describe the store and its workers, so they cannot differ from one cycle to the next. */
const STORE_WIDE: readonly string[] = ['blobs', 's3Endpoint', 'redis', 'politeBy', 'index'] satisfies SettingName[];

function seedFileOf(file: string): string {
  if (file === '-') throw invalidUsage('A schedule cannot read standard input. Give --seeds a file or an s3:// URL.');
  const unknown = /\{(?!date\})[^}]*\}/.exec(file);
  if (unknown) throw invalidUsage(`A schedule fills in only {date}, and not ${JSON.stringify(unknown[0])}.`);
  if (/^s3:\/\/[^/]+\/./.test(file)) return file;
  if (file.includes('://') || file.trim() === '') {
    throw invalidUsage(`--seeds takes a path or s3://bucket/key, not ${JSON.stringify(maskPasswords(file))}.`);
  }
  return resolve(file);
}

function seedUrlOf(url: string): string {
  if (maskPasswords(url) !== url)
    throw invalidUsage('A seed has a password in it, and those are never kept. Leave it out.');
  seedLineOf(withDate(url, '2000-01-01'));
  return url;
}

async function taskOf(options: ScheduleOptions): Promise<ScheduledTask> {
  const { archive, recrawl, due, seedWait = '1h' } = options;
  const urls = [options.urls ?? []].flat().map(String).map(seedUrlOf);
  const files = [options.seeds ?? []].flat().map(String).map(seedFileOf);
  const crawls = recrawl || due || urls.length + files.length > 0;
  if (archive && crawls) throw invalidUsage('A schedule either archives or crawls. Add one for each.');
  if (archive) {
    const { move } = (await import('../history/index.ts')).checkArchiveOptions(archive);
    return { archive: { ...archive, ...(move && { to: move.tier }) } };
  }
  if (!crawls) throw invalidUsage('A schedule needs something to do. Give it --seeds, URLs, --recrawl or --archive.');
  return {
    mode: due ? 'due' : recrawl ? 'all' : 'seeds',
    urls,
    files,
    seedWaitMs: readOption('--seed-wait', seedWait, duration),
  };
}

function refuseUnusable(settings: Partial<Settings>, task: ScheduledTask): void {
  for (const name of SETTING_NAMES.filter((each) => each in settings)) {
    if (name === 'cycle') throw invalidUsage("A schedule's cycles are labelled NAME/DATE. Leave --cycle out.");
    if (SETTINGS[name].transient) {
      const remedy = 'Give it to "work", or limit each cycle with --max-pages-per-cycle or --deadline.';
      throw invalidUsage(`${flagOf(name)} holds for one command, so a schedule cannot keep it. ${remedy}`);
    }
    if ('archive' in task && !STORE_WIDE.includes(name)) {
      throw invalidUsage(`${flagOf(name)} has no effect on archiving. Leave it out.`);
    }
  }
}

function describe({ task, settings, nextAt, firedAt, ...rest }: StoredSchedule): Schedule {
  const written = Object.entries(settings).map(([name, value]) => [name, writtenValue(name as SettingName, value)]);
  const cycle = 'archive' in task ? null : task;
  return {
    ...rest,
    urls: cycle?.urls ?? [],
    seeds: cycle?.files ?? [],
    seedWait: cycle?.files.length ? formatDuration(cycle.seedWaitMs) : null,
    recrawl: cycle !== null && cycle.mode !== 'seeds',
    due: cycle?.mode === 'due',
    archive: 'archive' in task ? task.archive : null,
    settings: Object.fromEntries(written),
    nextAt: isoTime(nextAt),
    firedAt: isoTime(firedAt),
  };
}

export async function listSchedules(context: CrawlContext): Promise<Schedule[]> {
  return (await readSchedules(await context.database())).map(describe);
}

export async function addSchedule(context: CrawlContext, name: string, options: ScheduleOptions): Promise<Schedule> {
  if (typeof name !== 'string' || !NAME.test(name)) {
    throw invalidUsage(`${JSON.stringify(name)} cannot name a schedule. Use up to 64 letters, digits, dots, - and _.`);
  }
  const timing = { cron: String(options.cron ?? '').trim(), timeZone: options.timeZone ?? 'UTC' };
  const nextAt = firstTime(timing, context.clock.now());
  const task = await taskOf(options);
  const settings = readSettings(options.settings ?? {});
  refuseUnusable(settings, task);
  await checkSettings(withScheduleSettings(context, settings));
  const part = (storeWide: boolean): Partial<Settings> =>
    Object.fromEntries(Object.entries(settings).filter(([setting]) => STORE_WIDE.includes(setting) === storeWide));
  const schedule = { name, ...timing, task, settings: storablePart(part(false)), nextAt };

  const db = await context.database({ create: true });
  await refuseTakenName(db, schedule);
  await storeSettings(context, db);
  await storeSettings({ ...context, explicitSettings: part(true), settingsAreStored: false }, db);
  await insertSchedule(db, schedule);
  for (const secret of SETTING_NAMES.filter((each) => isMasked(each, storablePart(settings)[each]))) {
    const message = `Secrets are never kept, so give each worker ${flagOf(secret)} too, or set ${variableOf(secret)}.`;
    context.notify({ level: 'warning', code: 'secret-not-kept', message });
  }
  return (await listSchedules(context)).find((each) => each.name === name) as Schedule;
}

export async function removeSchedule(context: CrawlContext, name: string): Promise<void> {
  if (await deleteSchedule(await context.database(), storableText(String(name)))) return;
  throw new TreadlightError('not-found', `There is no schedule ${JSON.stringify(name)}. "schedule list" names them.`);
}
