import type { Command } from 'commander';
import { invalidUsage } from '../../../core/errors.ts';
import { SETTINGS } from '../../../core/settings/setting-table.ts';
import { flagOf, SETTING_NAMES, type SettingName } from '../../../core/settings/settings.ts';
import { resolveConfig } from '../../../feature-support/commands/config.ts';
import { time } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withCrawl, withStore } from '../../../feature-support/commands/open.ts';
import {
  BLOB_SETTINGS,
  listOption,
  reportCommand,
  type StoreFlags,
  settingsCommand,
  valueOption,
} from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import { seedSources } from '../../crawl/index.ts';
import { archiveOptions } from '../../history/index.ts';
import type { Schedule, ScheduleOptions } from '../types.ts';

const ARCHIVE_FLAGS = ['to', 'olderThan', 'storageClass', 'keep', 'grace'] as const;

type AddFlags = StoreFlags &
  Pick<ScheduleOptions, 'cron' | 'timeZone' | 'seedWait' | 'recrawl' | 'due'> &
  Partial<Record<(typeof ARCHIVE_FLAGS)[number], string>> & { seeds?: string[]; archive?: boolean };

function archiveOptionsOf(flags: AddFlags): ScheduleOptions['archive'] {
  const named = ARCHIVE_FLAGS.filter((name) => flags[name] !== undefined);
  if (flags.archive) return Object.fromEntries(named.map((name) => [name, flags[name]]));
  if (named[0]) throw invalidUsage(`${flagOf(named[0])} is for archiving. Add --archive.`);
  return undefined;
}

/** Variables and config files are shared with other commands, so of theirs only what a schedule can use is taken. */
function settingNamesFor(flags: AddFlags): SettingName[] {
  const isUsable = (name: SettingName): boolean =>
    flags.archive ? BLOB_SETTINGS.includes(name) : !SETTINGS[name].transient;
  return SETTING_NAMES.filter((name) => name in flags || isUsable(name));
}

const asFlags = (options: object): string[] =>
  Object.entries(options).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => {
      if (typeof value !== 'boolean') return `${flagOf(name)} ${value}`;
      return value ? flagOf(name) : `--no-${flagOf(name).slice(2)}`;
    }),
  );

function scheduleLines(schedule: Schedule): string[] {
  const { name, cron, timeZone, urls, seeds, seedWait, recrawl, due, archive, settings, firedAt } = schedule;
  const switches = { recrawl: recrawl || null, due: due || null, archive: archive && true };
  return [
    `${name}: ${cron} (${timeZone})`,
    `  does   ${[...urls, ...asFlags({ ...switches, ...archive, seeds, seedWait, ...settings })].join(' ')}`,
    `  next   ${time(schedule.nextAt) || 'never'}`,
    ...(firedAt ? [`  last   ${time(firedAt)}${schedule.lastCycle ? `, cycle ${schedule.lastCycle}` : ''}`] : []),
    ...(schedule.lastError ? [`  error  ${schedule.lastError}`] : []),
  ];
}

async function add(name: string, typed: string[], flags: AddFlags): Promise<void> {
  const { cron, timeZone, seedWait, recrawl, due } = flags;
  const archive = archiveOptionsOf(flags);
  const config = await resolveConfig(flags, settingNamesFor(flags));
  const sources = seedSources(typed, flags.seeds, archive || recrawl || due ? [] : config.seeds);
  const seeds = sources.files.map((file) => (typeof file === 'string' ? file : '-'));
  const settings = config.settings as ScheduleOptions['settings'];
  await withCrawl({ ...config, settings: {} }, { create: true }, async (crawl) => {
    const options = { cron, timeZone, seedWait, recrawl, due, archive, seeds, urls: sources.urls, settings };
    const schedule = await crawl.addSchedule(name, options);
    const hint = `Any running worker fires it. To start one, run: ${shellLine(['work'], flags)}`;
    await report(flags, schedule, () => [...scheduleLines(schedule), '', hint]);
  });
}

const list = (flags: StoreFlags): Promise<void> =>
  withStore(flags, async (crawl) =>
    report(flags, await crawl.schedules(), (all) => (all.length > 0 ? all.flatMap(scheduleLines) : ['No schedules.'])),
  );

const remove = (name: string, flags: StoreFlags): Promise<void> =>
  withStore(flags, async (crawl) => {
    await crawl.removeSchedule(name);
    await report(flags, { removed: name }, () => [`Removed the schedule ${name}. A cycle that has begun goes on.`]);
  });

export function register(program: Command): void {
  const schedule = program.command('schedule').description('Add, list or remove jobs that workers run by the clock');
  const adding = settingsCommand(schedule, 'add', 'Add a schedule; its settings hold for its own cycles only')
    .argument('<NAME>', 'Its cycles are labelled NAME/DATE')
    .argument('[URL...]', 'Seeds for every cycle')
    .addOption(valueOption('--cron <PATTERN>', "When it fires, such as '0 2 * * *'").makeOptionMandatory())
    .addOption(valueOption('--time-zone <ZONE>', 'The zone of --cron and {date}, such as Asia/Tokyo (default: UTC)'))
    .addOption(listOption('--seeds <FILE|s3://…>', 'Read seeds from this file; {date} stands for YYYY-MM-DD'))
    .addOption(valueOption('--seed-wait <DURATION>', 'Retry a late seed file for this long (default: 1h)'))
    .option('--recrawl', 'Take all known URLs')
    .option('--due', 'Take only the known URLs that are due a revisit')
    .option('--archive', 'Archive instead of crawling, by the flags that follow')
    .action(add);
  for (const option of archiveOptions()) adding.addOption(option);
  // These are refused with a reason, and so are left out of the help.
  const transient = SETTING_NAMES.filter((name) => SETTINGS[name].transient).map(flagOf);
  for (const option of adding.options) if (transient.includes(option.long ?? '')) option.hideHelp();
  reportCommand(schedule, 'list', 'List the schedules, with their next and last firings').action(list);
  reportCommand(schedule, 'remove', 'Remove a schedule, and its cycles that still wait')
    .argument('<NAME>')
    .action(remove);
}
