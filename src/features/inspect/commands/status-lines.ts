import type { Outcome } from '../../../core/record.ts';
import { counted, number, section, table, time } from '../../../feature-support/commands/format.ts';
import type { Status } from '../status.ts';

const MAX_LINES = 10;

/** A line for each outcome that some URL has, with its reasons. */
export function outcomeLines({ outcomes, reasons }: Status): string[] {
  const present = (Object.entries(outcomes) as [Outcome, number][]).filter(([, count]) => count > 0);
  const reasonsOf = (outcome: Outcome): string =>
    Object.entries(reasons[outcome] ?? {})
      .map(([reason, count]) => `${reason} ${number(count)}`)
      .join(', ');
  return table(present.map(([outcome, count]) => [outcome, count, reasonsOf(outcome)]));
}

/** What a user would not guess from the counts: deferred hosts, traps, pages that need JavaScript, unrecorded links. */
export function findingLines(status: Status, limit: number = MAX_LINES): string[] {
  const first = <T>(items: T[]): T[] => items.slice(0, limit);
  const deferred = first(status.deferredHosts).map(({ host, origin, reason, detail, retryAt }) => [
    origin ? `only ${origin}` : host,
    reason,
    `until ${time(retryAt)}`,
    detail ?? '',
  ]);
  const traps = first(status.traps).map(({ host, pattern }) => [host, pattern]);
  const shells = first(status.shells).map(({ host, pages }) => [host, counted(pages, 'page')]);
  const unrecorded = first(status.unrecorded).map(({ host, links }) => [host, counted(links, 'link')]);
  return [
    ...section('Deferred hosts, which a later run takes up:', table(deferred), status.hosts.deferred),
    ...section('Patterns cut as traps (--not-trap PATTERN overrides a cut):', table(traps), status.trapsCut),
    ...section(
      'Pages that are empty shells and need JavaScript (recrawl --render auto runs it):',
      table(shells),
      status.shells.length,
    ),
    ...section('Rejected links past the cap, counted but not recorded:', table(unrecorded), status.unrecorded.length),
  ];
}
