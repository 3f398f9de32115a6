/**
 * A row names its host, so its URL is stored without it: `S` stands for `https://HOST`, and `P` for `http://HOST`.
 * A URL that starts otherwise is stored whole. The page where it was found is stored as the number of characters
 * that it shares with the start of the URL, and the rest.
 */

/** The most that a SMALLINT holds. */
const LONGEST_PREFIX = 32_767;

export function shortUrl(url: string, host: string): string {
  if (url.startsWith('https://') && url.startsWith(host, 8)) return `S${url.slice(8 + host.length)}`;
  return url.startsWith('http://') && url.startsWith(host, 7) ? `P${url.slice(7 + host.length)}` : url;
}

export function fullUrl(short: string, host: string): string {
  if (short[0] === 'S') return `https://${host}${short.slice(1)}`;
  return short[0] === 'P' ? `http://${host}${short.slice(1)}` : short;
}

/** How many characters `foundOn` shares with the start of `url`. Only ASCII counts, as SQL counts the rest otherwise. */
export function sharedPrefix(url: string, foundOn: string): number {
  const most = Math.min(url.length, foundOn.length, LONGEST_PREFIX);
  let length = 0;
  while (length < most && url.charCodeAt(length) === foundOn.charCodeAt(length) && url.charCodeAt(length) < 128)
    length++;
  return length;
}

/** SQL for the URL of the row `row` of `urls`. */
export const urlSql = (row: string): string =>
  `CASE substr(${row}.short_url, 1, 1) WHEN 'S' THEN 'https://' || ${row}.host || substr(${row}.short_url, 2)
     WHEN 'P' THEN 'http://' || ${row}.host || substr(${row}.short_url, 2) ELSE ${row}.short_url END`;

/** SQL for the URL of the page where the row `row` of `urls` was found, or NULL. */
export const foundOnSql = (row: string): string =>
  `substr(${urlSql(row)}, 1, ${row}.found_on_prefix) || ${row}.found_on_suffix`;

/** SQL for the URL of the row `attempt` of `attempts`, which is left joined to the row `url` of `urls`. */
export const attemptUrlSql = (attempt: string, url: string): string =>
  `CASE WHEN ${attempt}.short_url = '' THEN ${urlSql(url)} ELSE ${urlSql(attempt)} END`;

/** The same without a join. Given one host, PostgreSQL might join each attempt to all the URLs of that host. */
export const lookUpAttemptUrlSql = (attempt: string): string =>
  `CASE WHEN ${attempt}.short_url = '' THEN (
     SELECT ${urlSql('own')} FROM urls own WHERE own.host = ${attempt}.host AND own.key = ${attempt}.key)
   ELSE ${urlSql(attempt)} END`;
