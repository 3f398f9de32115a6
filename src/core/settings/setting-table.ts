import { resolve } from 'node:path';
import { PURPOSES } from '../purposes.ts';
import * as read from './setting-values.ts';

export interface Setting<T> {
  /** What follows the flag in the help. Null for a switch. */
  argument: string | null;
  help: string;
  fallback: T;
  read: read.ValueReader<T>;
  /** The value as a user would write it. */
  format?: (value: number) => string;
  repeatable?: true;
  /** Holds for one command, and is never stored. */
  transient?: true;
}

function single<T, F extends T | null>(
  argument: string | null,
  reader: read.ValueReader<T>,
  fallback: F,
  help: string,
): Setting<F extends null ? T | null : T> {
  const isDuration = reader === read.duration || reader === read.positiveDuration;
  const format = isDuration ? read.formatDuration : reader === read.size ? read.formatSize : undefined;
  return { argument, help, fallback, read: reader, format } as Setting<F extends null ? T | null : T>;
}

/** `separator` also splits one given value, for items that cannot contain it. */
function list<T>(argument: string, reader: read.ValueReader<T>, help: string, separator?: string): Setting<T[]> {
  const split = (item: unknown): unknown[] => (separator && typeof item === 'string' ? item.split(separator) : [item]);
  const readAll = (given: unknown): T[] => [...new Set([given].flat().flatMap(split).map(reader))];
  return { argument, help, fallback: [], read: readAll, repeatable: true };
}

const transient = <T>(setting: Setting<T>): Setting<T> => ({ ...setting, transient: true });
const path = (given: unknown): string => resolve(read.text(given));

function blobLocation(given: unknown): string {
  const value = read.text(given);
  if (value === 'db' || /^s3:\/\/[^/]/.test(value)) return value;
  if (value.includes('://')) throw new Error('a folder, s3://bucket/prefix or db');
  return resolve(value);
}

const SECOND = 1000;
const HOUR = 3600 * SECOND;
const DAY = 24 * HOUR;
const MB = 2 ** 20;
const count = read.wholeNumber(1);

/** The one schema behind flags, config files, variables, library options and the reference page. */
// biome-ignore format: one setting a line
export const SETTINGS = {
  scope: single('MODE', read.oneOf('site', 'path', 'domain', 'any'), 'site', "site: the seeds' hosts; path: under their folders; domain: their registrable domains; any: anywhere"),
  include: list('PATTERN', read.text, 'Follow only links that match: a glob over the URL, over the path if it starts with /, or re:PATTERN'),
  exclude: list('PATTERN', read.text, 'Never fetch URLs that match; wins over --include'),
  blocklist: list('FILE', path, 'Never fetch the domains, URL prefixes and address ranges in this file'),
  maxDepth: single('N', read.wholeNumber(0, 1_000_000), null, 'Follow at most N links from a seed; 0 fetches only the seeds'),
  maxPagesPerHost: single('N', count, 100_000, 'Budget for one host in one cycle'),
  maxPagesPerCycle: single('N', count, null, 'Budget for one cycle, over all workers and restarts'),
  maxHostsPerDomain: single('N', count, 1000, 'Budget of discovered hosts under one registrable domain'),
  sitemaps: single(null, read.yesOrNo, null, 'Read sitemaps; on unless --max-depth or --scope any is given'),
  notTrap: list('PATTERN', read.text, 'Never treat URLs that match as a trap'),
  purpose: single('PURPOSE', read.oneOf(...PURPOSES), null, 'What the content is for: search, ai-input or ai-train; pages whose site refuses that are skipped'),
  delay: single('DURATION', read.duration, SECOND, 'From the end of one response to the next request to that host'),
  politeBy: single('UNIT', read.oneOf('host', 'domain'), 'host', 'host or domain: what shares one delay; fixed when the store is made'),
  ipConcurrency: single('N', count, 8, 'Requests in flight to one IP address: in all workers with --redis, otherwise in each'),
  contact: list('URL|ADDRESS', read.contact, 'A page about the crawl, or an e-mail address, for the User-Agent'),
  allowNet: list('CIDR|loopback', read.network, 'Also fetch from these addresses, which are not public', ','),
  timeout: single('DURATION', read.positiveDuration, 30 * SECOND, 'For one whole request, from DNS to the last byte'),
  maxSize: single('SIZE', read.size, 10 * MB, 'For one page, on the wire and decoded'),
  maxRedirects: single('N', read.wholeNumber(0, 50), 5, 'Hops in one chain of redirects'),
  retries: single('N', read.wholeNumber(0, 30), 2, 'Further attempts after a time-out, a reset, 408, 429 or 5xx'),
  retryDelay: single('DURATION', read.duration, 5 * SECOND, 'Before the first retry; it doubles each time, with jitter'),
  accept: list('TYPE', read.mediaType, 'Also keep bodies of this media type, such as application/pdf', ','),
  header: list("'NAME: VALUE'", read.header, "Send this header to the seeds' own sites"),
  http: single('VERSION', read.oneOf('1.1', 'auto'), 'auto', 'auto speaks HTTP/2 where an https server offers it; 1.1 never does'),
  proxy: single('URL', read.urlWith('http', 'https', 'socks5', 'socks5h'), null, 'Send every request through this HTTP or SOCKS5 proxy'),
  proxyFromEnv: single(null, read.yesOrNo, false, 'Follow the variables HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY'),
  caFile: single('FILE', path, null, 'Also trust the certificates in this PEM file'),
  hooks: single('FILE', path, null, 'A module that exports filter, prioritize or extract'),
  nearDuplicates: single('MODE', read.oneOf('mark', 'drop', 'off'), 'mark', 'mark keeps the body of a near-duplicate, drop does not, off looks for none'),
  changes: single('MODE', read.oneOf('content', 'bytes'), 'content', 'What makes a new version of a page: content overlooks tokens, scripts and markup; bytes counts any byte'),
  priority: list('HOST=WEIGHT', read.hostWeight, 'Serve this host and its subdomains more often (above 1) or less', ','),
  revisit: single('DURATION', read.positiveDuration, 7 * DAY, "A page's first revisit interval"),
  minRevisit: single('DURATION', read.positiveDuration, HOUR, 'The shortest revisit interval'),
  maxRevisit: single('DURATION', read.positiveDuration, 30 * DAY, 'The longest revisit interval'),
  deadline: single('DURATION', read.positiveDuration, null, 'Close a cycle this long after it opened'),
  media: list('KINDS', read.oneOf('images', 'video', 'audio'), 'Download images, video or audio that pages use', ','),
  maxMediaSize: single('SIZE', read.size, 100 * MB, 'For one media file'),
  keepAssets: single(null, read.yesOrNo, false, 'Also store what pages need in order to be shown, and each request and reply, for an archive'),
  checkLinks: single(null, read.yesOrNo, false, 'Also request each outside link and asset once, and follow nothing from them'),
  render: single('MODE', read.oneOf('off', 'auto', 'always'), 'off', 'Run pages in a browser: auto those that need JavaScript, always every HTML page, off none'),
  renderTimeout: single('DURATION', read.positiveDuration, 20 * SECOND, 'For one page in the browser, not counting its waits for politeness'),
  renderWait: single('SELECTOR', read.text, null, 'When rendering, also wait until an element matches'),
  renderClick: single('SELECTOR', read.text, null, 'When rendering, click the element that matches for as long as that shows more'),
  index: single(null, read.yesOrNo, false, 'Keep the search index current while crawling'),
  blobs: single('DIR|s3://…|db', blobLocation, null, "Where bodies go: the store's folder by default, db on PostgreSQL"),
  s3Endpoint: single('URL', read.urlWith('http', 'https'), null, 'An S3-compatible server to use instead of AWS'),
  redis: single('URL', read.urlWith('redis', 'rediss'), null, 'Redis or Valkey, for state that workers share'),
  maxPages: transient(single('N', count, null, 'Stop this run after N pages')),
  maxTime: transient(single('DURATION', read.positiveDuration, null, 'Stop this run after this long')),
  maxWait: transient(single('DURATION', read.duration, 300 * SECOND, 'The crawl is done when nothing comes due within this')),
  workers: transient(single('N', read.wholeNumber(1, 256), 1, 'Worker processes to start')),
  concurrency: transient(single('N', read.wholeNumber(1, 100_000), 1000, 'Requests in flight in a worker')),
  browser: transient(single('PATH', read.text, null, 'The Chromium or Chrome to render with; by default, one that is installed')),
  renderTabs: transient(single('N', read.wholeNumber(1, 256), 8, 'Pages that a worker renders at once')),
  role: transient(list('ROLE', read.oneOf('crawl', 'render', 'media', 'index'), 'What this worker does: crawl, render, media or index; all by default', ',')),
  metricsPort: transient(single('PORT', read.wholeNumber(1, 65_535), null, 'Serve /metrics for Prometheus here; with --workers N, on N ports from this one')),
  metricsHost: transient(single('ADDRESS', read.text, '127.0.0.1', 'The address that --metrics-port listens on')),
  cycle: transient(single('LABEL', read.text, null, 'A new label makes the seeds, and what they lead to, due again')),
};
