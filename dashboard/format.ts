const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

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

export function relative(iso: string | null): string {
  if (!iso) return '–';
  const ms = Math.round((Date.parse(iso) - Date.now()) / 1000) * 1000;
  if (Math.abs(ms) < 2000) return 'now';
  return ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

/** Why a URL has its outcome, such as `status 404`. */
export const cause = ({ reason, status }: { reason: string | null; status?: number | null }) =>
  reason === 'status' && status ? `status ${status}` : reason;
