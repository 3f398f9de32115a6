import { isIP } from 'node:net';
import { invalidUsage, messageOf } from '../errors.ts';

/** Turns what a user wrote into a setting's value, or throws a phrase that says what was expected. */
export type ValueReader<T> = (given: unknown) => T;

/** Reads the value of an option, or throws `invalid-usage` with what `flag` takes. */
export function readOption<T>(flag: string, given: unknown, read: ValueReader<T>): T {
  try {
    return read(given);
  } catch (error) {
    throw invalidUsage(`${flag} takes ${messageOf(error)}, not ${JSON.stringify(String(given))}.`);
  }
}

const DURATION_UNITS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
/** Units written out, as in "2 min" or "3 days". */
const UNIT_WORDS = /(?<=\d)(?:(m)(?:illi)?(s)ec(?:ond)?|(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay|(w)eek)s?/g;
const SIZE_UNITS = { TB: 2 ** 40, GB: 2 ** 30, MB: 2 ** 20, KB: 2 ** 10, B: 1 };

export function text(given: unknown): string {
  const value = typeof given === 'number' ? String(given) : given;
  if (typeof value !== 'string' || value.trim() === '') throw new Error('some text');
  if (/\p{Cc}/u.test(value.trim())) throw new Error('one line of text without control characters');
  return value.trim();
}

export function yesOrNo(given: unknown): boolean {
  const word = String(given).trim().toLowerCase();
  if (['true', 'yes', 'on', '1'].includes(word)) return true;
  if (['false', 'no', 'off', '0'].includes(word)) return false;
  throw new Error('true or false');
}

export function wholeNumber(least: number, most: number = Number.MAX_SAFE_INTEGER): ValueReader<number> {
  return (given) => {
    const digits = String(given).trim();
    const value = /^(\d+|\d{1,3}([,_]\d{3})+)$/.test(digits) ? Number(digits.replace(/[,_]/g, '')) : Number.NaN;
    if (value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
    throw new Error(`a whole number ${range}`);
  };
}

export function oneOf<const T extends string>(...choices: T[]): ValueReader<T> {
  return (given) => {
    const choice = choices.find((each) => each === String(given).trim().toLowerCase());
    if (choice === undefined) throw new Error(`one of ${choices.join(', ')}`);
    return choice;
  };
}

/** Milliseconds. A bare number other than 0 is refused, since its unit would be a guess. */
export function duration(given: unknown): number {
  const written = String(given).replace(/\s+/g, '').toLowerCase().replace(UNIT_WORDS, '$1$2$3$4$5$6$7');
  if (written === '0') return 0;
  const part = /(\d+(?:\.\d+)?|\.\d+)(ms|s|m|h|d|w)/g;
  let total = 0;
  for (const [, amount, unit] of written.matchAll(part)) {
    total += Number(amount) * DURATION_UNITS[unit as keyof typeof DURATION_UNITS];
  }
  if (written === '' || written.replace(part, '') !== '' || total > 5200 * DURATION_UNITS.w) {
    throw new Error('a duration with a unit, such as 500ms, 2s or 7d');
  }
  return Math.ceil(total);
}

export function positiveDuration(given: unknown): number {
  const value = duration(given);
  if (value === 0) throw new Error('a duration longer than 0, such as 30s');
  return value;
}

/** Bytes. */
export function size(given: unknown): number {
  const [, amount, prefix] = /^(\d+(?:\.\d+)?)\s*([KMGT]?)I?B?$/.exec(String(given).trim().toUpperCase()) ?? [];
  const value = Math.floor(Number(amount) * SIZE_UNITS[`${prefix}B` as keyof typeof SIZE_UNITS]);
  if (!(value >= 1 && value <= Number.MAX_SAFE_INTEGER)) throw new Error('a size such as 500KB or 10MB');
  return value;
}

export function formatDuration(ms: number): string {
  const unit = Object.entries(DURATION_UNITS).find(([name, length]) => name !== 'w' && ms % length === 0);
  return ms === 0 || !unit ? String(ms) : `${ms / unit[1]}${unit[0]}`;
}

export function formatSize(bytes: number): string {
  const [name, length] = Object.entries(SIZE_UNITS).find(([, each]) => bytes % each === 0) ?? ['B', 1];
  return `${bytes / length}${name}`;
}

export function network(given: unknown): string {
  const value = text(given).toLowerCase();
  const [address = '', bits, extra] = value.split('/');
  const longest = isIP(address) === 4 ? 32 : 128;
  const fits = bits === undefined || (/^\d+$/.test(bits) && Number(bits) <= longest);
  if (value === 'loopback' || (isIP(address) !== 0 && fits && extra === undefined)) return value;
  throw new Error('an address range such as 10.0.0.0/8, or the word loopback');
}

export function contact(given: unknown): string {
  const value = text(given).replace(/^mailto:/i, '');
  const url = /^https?:\/\//i.test(value) && URL.canParse(value) ? new URL(value) : null;
  if (url && !url.password) return url.href.replaceAll('(', '%28').replaceAll(')', '%29');
  if (/^[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+$/.test(value)) return value;
  throw new Error('an http(s) URL or an e-mail address');
}

const MANAGED_HEADERS = /^(host|user-agent|connection|content-length|transfer-encoding|upgrade|te)$/i;

export function header(given: unknown): string {
  const [, name, value] = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*)$/.exec(text(given)) ?? [];
  if (name === undefined) throw new Error("a header in ASCII, such as 'Accept-Language: de'");
  if (MANAGED_HEADERS.test(name)) throw new Error(`a header other than ${name}, which the crawler sets itself`);
  return `${name}: ${value}`;
}

export function urlWith(...schemes: string[]): ValueReader<string> {
  return (given) => {
    const value = text(given);
    const url = URL.canParse(value) ? new URL(value) : null;
    if (url?.host && schemes.includes(url.protocol.slice(0, -1))) return value;
    throw new Error(`a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}`);
  };
}

export function mediaType(given: unknown): string {
  const value = text(given).toLowerCase();
  if (value === 'pdf') return 'application/pdf';
  if (/^(\*\/\*|[\w.+-]+\/([\w.+-]+|\*))$/.test(value)) return value;
  throw new Error('a media type such as application/pdf or image/*');
}

export function hostWeight(given: unknown): string {
  const [, host, weight] = /^([^\s=/]+)\s*=\s*(\d*\.?\d+)$/.exec(text(given)) ?? [];
  if (!(Number(weight) > 0) || !URL.canParse(`http://${host}`)) {
    throw new Error('a host and a weight above 0, such as news.example=10');
  }
  return `${new URL(`http://${host}`).hostname}=${Number(weight)}`;
}
