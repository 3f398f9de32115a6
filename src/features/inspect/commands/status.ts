import type { Command } from 'commander';
import { counted, number, rate, section, table, time } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { Status } from '../status.ts';
import { findingLines, outcomeLines } from './status-lines.ts';

const MAX_CYCLES = 10;
const MAX_FINDINGS = 100;
/** The library stops counting here. */
const COUNT_CAP = 100_000;

const capped = (count: number): string => (count >= COUNT_CAP ? `${number(count)}+` : number(count));

function cycleRow(cycle: Status['cycles'][number]): string[] {
  const { label, status, reason, known, startedAt, endedAt, deadlineAt } = cycle;
  const closed = cycle.reasons.skipped?.['cycle-closed'];
  const notes = [
    reason,
    closed && `${number(closed)} skipped as cycle-closed`,
    deadlineAt && !endedAt && `deadline ${time(deadlineAt)}`,
  ];
  const times = [time(startedAt), time(endedAt)].filter(Boolean).join(' to ');
  return [label, status, counted(known, 'URL'), times, notes.filter(Boolean).join('; ')];
}

function mediaLines({ queued, processing, waiting, dead }: Status['media']): string[] {
  const counts = Object.entries({ queued, 'under way': processing, 'waiting for ffmpeg': waiting, dead });
  const parts = counts.filter(([, count]) => count > 0).map(([state, count]) => `${capped(count)} ${state}`);
  return parts.length > 0 ? [`Media processing: ${parts.join(', ')}`] : [];
}

const SIZE_UNITS = ['bytes', 'KB', 'MB', 'GB', 'TB'];

/** In the units of the settings, where a KB is 1,024 bytes. */
function roughSize(bytes: number): string {
  const power = SIZE_UNITS.findLastIndex((_, i) => i === 0 || bytes >= 1024 ** i);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${SIZE_UNITS[power]}`;
}

function sizeLines({ databaseBytes, blobBytes, nodes }: Status['size']): string[] {
  return [
    `Size: ${roughSize(databaseBytes)} in the database${blobBytes ? `, ${roughSize(blobBytes)} in blob files` : ''}`,
    ...table(nodes.map(({ node, bytes }) => [node, bytes === null ? 'no answer' : roughSize(bytes)])),
  ];
}

function statusLines(status: Status): string[] {
  const { hosts, workers, cycles } = status;
  const workerRows = workers.map((worker) => [
    `${worker.name}, pid ${worker.pid}`,
    `${rate(worker.rate)} pages/s`,
    `${number(worker.fetched)} fetched`,
    counted(worker.hosts, 'host'),
    worker.holding.join(', ') + (worker.hosts > worker.holding.length && worker.holding.length > 0 ? ', …' : ''),
  ]);
  const place = status.cycle === null ? status.store : `cycle ${status.cycle} of ${status.store}`;
  return [
    ...(status.paused ? ['The crawl is paused. "resume" ends the pause.'] : []),
    `${counted(status.known, 'URL')} in ${place}, ${number(status.withContent)} with content:`,
    ...outcomeLines(status),
    '',
    `Hosts: ${capped(hosts.active)} active, ${capped(hosts.waiting)} waiting, ${capped(hosts.deferred)} deferred`,
    `Overdue for a revisit: ${capped(status.overdue)}`,
    ...mediaLines(status.media),
    ...sizeLines(status.size),
    workers.length > 0 ? `Workers: ${workers.length}, at ${rate(status.rate)} pages/s` : 'Workers: none',
    ...table(workerRows),
    ...section('Cycles:', table(cycles.slice(0, MAX_CYCLES).map(cycleRow)), cycles.length),
    ...findingLines(status, MAX_FINDINGS),
  ];
}

export function register(program: Command): void {
  reportCommand(program, 'status', 'Show counts by outcome and reason, hosts, workers, cycles and rate')
    .addOption(valueOption('--cycle <LABEL>', 'Count the outcomes of this cycle'))
    .action((flags: StoreFlags & { cycle?: string }) =>
      withStore(flags, async (crawl) => report(flags, await crawl.status({ cycle: flags.cycle }), statusLines)),
    );
}
