/** Stands where a secret was. A worker that finds it in a stored setting must be given the real value. */
const MASK = '***';

const SECRET_HEADER = /^[^:]*(auth|cookie|token|key|secret|pass|session|sig|credential|jwt)[^:]*:|:\s*(bearer|basic) /i;

/** A URL, or text with URLs in it, without their passwords. */
export function maskPasswords(text: string): string {
  return text.replace(/(:\/\/[^\s/:@]*:)\S*@/g, `$1${MASK}@`).replace(/([?&]\w*password=)[^&\s]*/gi, `$1${MASK}`);
}

/** The login of a value that is one URL. As typed, it may lack the scheme, or hold an `@` or a space. */
const LOGIN = /^((?:[^:]*:\/\/|(?![^:]*:\/\/))[^:]*:).*@/s;

export function maskSecrets(setting: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => maskSecrets(setting, item));
  if (typeof value !== 'string') return value;
  if (setting === 'header') return SECRET_HEADER.test(value) ? `${value.split(':')[0]}: ${MASK}` : value;
  if (!['proxy', 'redis', 's3Endpoint'].includes(setting)) return value;
  return maskPasswords(value.replace(LOGIN, `$1${MASK}@`));
}

export function isMasked(setting: string, value: unknown): boolean {
  const values = [value].flat();
  if (setting === 'header') return values.some((item) => String(item).endsWith(`: ${MASK}`));
  return ['proxy', 'redis', 's3Endpoint'].includes(setting) && String(value).includes(MASK);
}
