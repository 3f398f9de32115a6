import { invalidUsage } from './errors.ts';
import { duration } from './settings/setting-values.ts';

const DAY_MS = 86_400_000;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

export const isoTime = (ms: number | null): string | null => (ms === null ? null : new Date(ms).toISOString());

function parse(text: string, now: number, edge: 'start' | 'end'): number {
  const [, day, time, zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  try {
    if (day === undefined) return now - duration(text);
    // Date.parse lets 30 February through.
    if (!new Date(day).toISOString().startsWith(day)) return Number.NaN;
  } catch {
    return Number.NaN;
  }
  if (time) return Date.parse(`${day}T${time}${zone.toUpperCase()}`);
  return Date.parse(day) + (edge === 'end' ? DAY_MS - 1 : 0);
}

/** Reads a time (UTC unless it says otherwise), a duration before now, or a day, which stands for its `edge`. */
export function readTime(flag: string, given: string | Date, now: number, edge: 'start' | 'end'): number {
  const ms = given instanceof Date ? given.getTime() : parse(String(given).trim(), now, edge);
  if (Number.isFinite(ms)) return ms;
  const examples = 'a date such as 2026-03-01 or 2026-03-01T12:00Z, or an age such as 7d';
  throw invalidUsage(`${flag} takes ${examples}, not ${JSON.stringify(String(given))}.`);
}
