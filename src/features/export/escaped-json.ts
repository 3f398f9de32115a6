/** JSON allows these raw, but terminals obey some, line readers split at others, and YAML refuses the rest. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON in which the matching characters are written as escapes. */
export function escapedJson(value: unknown, unwanted: RegExp = UNPRINTABLE): string {
  return JSON.stringify(value).replace(unwanted, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
