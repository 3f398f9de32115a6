const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

const EXACT_UNITS = Object.entries({ h: 3_600_000, min: 60_000, s: 1000 });
const SIZE_UNITS = ['B', 'KB', 'MB', 'GB', 'TB'];

export const DELAY_CAUSES = {
  crawl: "the crawl's",
  host: 'set for this host',
  'crawl-delay': "the site's Crawl-delay",
  'back-off': 'backing off',
  'slow-replies': 'slow replies',
};

type DelayCause = keyof typeof DELAY_CAUSES;

export const number = (value: number) => WHOLE.format(value);
export const short = (value: number) => SHORT.format(value);
export const rate = (value: number) => (value < 100 ? value.toFixed(1) : number(value));
export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const moment = (iso: string | null) => (iso ? MOMENT.format(new Date(iso)) : '–');
export const clock = (time: number) => CLOCK.format(new Date(time));

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 10) return `${Math.round(ms / 100) / 10} s`;
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** The largest unit that loses nothing, for a value that may be typed back. */
export function exactDuration(ms: number): string {
  const [unit, length] = EXACT_UNITS.find(([, each]) => ms > 0 && ms % each === 0) ?? ['ms', 1];
  return `${ms / length} ${unit}`;
}

/** A delay that someone chose is given as it is. One that a back-off has added to is rounded. */
export const delayLength = (ms: number, cause: DelayCause) =>
  cause === 'back-off' || cause === 'slow-replies' ? duration(ms) : exactDuration(ms);

export const delayInForce = (ms: number, cause: DelayCause) => `${delayLength(ms, cause)} (${DELAY_CAUSES[cause]})`;

export function relative(iso: string | null, now = 'now'): string {
  if (!iso) return '–';
  const ms = Math.round((Date.parse(iso) - Date.now()) / 1000) * 1000;
  if (Math.abs(ms) < 2000) return now;
  return ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`;
}

/** A time to come, with how far off it is. */
export const when = (iso: string) => `${moment(iso)} (${relative(iso)})`;

export function size(bytes: number): string {
  const power = SIZE_UNITS.filter((_, i) => i > 0 && bytes >= 1024 ** i).length;
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${SIZE_UNITS[power]}`;
}

/** Why a URL has its outcome, such as `status 404`. */
export const cause = ({ reason, status }: { reason: string | null; status?: number | null }) =>
  reason === 'status' && status ? `status ${status}` : reason;
