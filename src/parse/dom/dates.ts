const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const MONTH = `(?<month>${MONTHS.join('|')})[a-z]{0,6}\\.?`;
const DAY = '(?<day>\\d{1,2})(?:st|nd|rd|th)?';
/** Forms such as 03/04/2026 are not read, since the order of day and month is not known. */
const DAYS = [
  /(?<!\d)(?<year>\d{4})[-/.](?<month>\d{1,2})[-/.](?<day>\d{1,2})(?!\d)/,
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?!\d)/,
  new RegExp(`\\b${MONTH} ${DAY},? (?<year>\\d{4})(?!\\d)`, 'i'),
  new RegExp(`\\b${DAY} ${MONTH},? (?<year>\\d{4})(?!\\d)`, 'i'),
];
const ZONED_TIME = /^[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:(?:GMT|UTC)?([+-]\d\d):?(\d\d)?|Z|GMT|UTC)$/i;
/** Templates write the year 1, or the start of Unix time, where they have no date. */
const PLACEHOLDER = /^(?:0|1970-01-01|1969-12-31)/;

/** A date that a page states, in ISO 8601: a time in UTC if it has a time and a zone, or else the day. */
export function isoDate(stated: string): string | null {
  for (const form of DAYS) {
    const match = form.exec(stated);
    if (!match) continue;
    const { year, month = '', day = '' } = match.groups ?? {};
    const monthNumber = MONTHS.indexOf(month.toLowerCase()) + 1 || month;
    const date = `${year}-${String(monthNumber).padStart(2, '0')}-${day.padStart(2, '0')}`;
    if (PLACEHOLDER.test(date) || !new Date(date).toJSON()?.startsWith(date)) return null;
    const [, time, hours = '+00', minutes = '00'] = ZONED_TIME.exec(stated.slice(match.index + match[0].length)) ?? [];
    return (time && new Date(`${date}T${time}${hours}:${minutes}`).toJSON()) || date;
  }
  return null;
}
