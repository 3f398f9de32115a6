import { Cron } from 'croner';
import { invalidUsage, messageOf, orNull } from '../../core/errors.ts';

export interface Timing {
  cron: string;
  timeZone: string;
}

const EXAMPLE = "Give minute, hour, day, month and weekday in quotes, as in '0 2 * * *'.";

const patternOf = ({ cron, timeZone }: Timing): Cron => new Cron(cron, { timezone: timeZone });

/** Null when the pattern has no time left. */
export const nextTime = (timing: Timing, after: number): number | null =>
  patternOf(timing).nextRun(new Date(after))?.getTime() ?? null;

/** The last of the times from `dueAt` to `now`. After downtime, one run stands for all of them. */
export function latestTime(timing: Timing, dueAt: number, now: number): number {
  if ((nextTime(timing, dueAt) ?? Number.POSITIVE_INFINITY) > now) return dueAt;
  const previous = patternOf(timing).previousRuns(1, new Date(now + 1000))[0];
  return Math.max(dueAt, Math.min(now, previous?.getTime() ?? now));
}

/** The date as YYYY-MM-DD and the time as HH:MM:SS, on the clocks of that zone. */
export function localTime(timeZone: string, at: number): { date: string; time: string } {
  const fields = { year: 'numeric', month: '2-digit', day: '2-digit', hour: '2-digit', minute: '2-digit' } as const;
  const format = new Intl.DateTimeFormat('en-US', { timeZone, hourCycle: 'h23', second: '2-digit', ...fields });
  const part = Object.fromEntries(format.formatToParts(at).map(({ type, value }) => [type, value]));
  return { date: `${part.year}-${part.month}-${part.day}`, time: `${part.hour}:${part.minute}:${part.second}` };
}

/** Throws for a zone or a pattern that cannot work. */
export function firstTime(timing: Timing, now: number): number {
  if (!orNull(() => localTime(timing.timeZone, now)))
    throw invalidUsage(
      `There is no time zone ${JSON.stringify(timing.timeZone)}. Give a name such as Europe/Berlin or UTC.`,
    );
  const subject = `--cron ${JSON.stringify(timing.cron)}`;
  // Croner would read text with a colon as a single date.
  if (timing.cron.includes(':')) throw invalidUsage(`${subject} is no cron pattern. ${EXAMPLE}`);
  let first: number | null;
  try {
    first = nextTime(timing, now);
  } catch (error) {
    const cause = /separated parts/.test(messageOf(error)) ? '' : ` (${messageOf(error).replace(/^Cron\w+: /, '')})`;
    throw invalidUsage(`${subject} is no cron pattern${cause}. ${EXAMPLE}`);
  }
  if (first === null) throw invalidUsage(`${subject} names no time that is still to come. ${EXAMPLE}`);
  return first;
}
