import { MAX_ROBOTS_BYTES, MAX_URL_LENGTH } from '../../core/limits.ts';
import type { PurposeSet } from '../../core/purposes.ts';
import { comparable } from '../../url/escapes.ts';
import { matchesPieces } from '../../url/wildcard.ts';
import { refusedBySignal, refusedByUsage } from '../opt-outs/preferences.ts';
import { type RobotsLine, robotsLines } from './robots-lines.ts';

/** `pattern` is in the spelling of `comparablePath`, but for its wildcards and a final `$`. */
type Rule = [pattern: string, allows: boolean, line: number, written: string];

export type UsageRule = [pattern: string, refused: PurposeSet, line: number, written: string];

/** What one robots.txt asks of one crawler, as plain JSON. */
export interface RobotsRules {
  /** In order of precedence: the first that matches decides. */
  rules: Rule[];
  crawlDelayMs: number | null;
  /** As written, so possibly relative to the robots.txt. */
  sitemaps: string[];
  /** A list for `Content-Signal` and one for `Content-Usage`, if it refuses anything, with the longest path first. */
  usage?: UsageRule[][];
  /** The file was longer than the part that counts. */
  truncated?: true;
}

export interface RobotsVerdict {
  allowed: boolean;
  line: number | null;
  /** The deciding line, as written. */
  rule: string | null;
}

interface Group {
  isNamed: boolean;
  /** Whether the lines being read belong to it. */
  isOpen: boolean;
  /** The same for `Crawl-delay` and `Content-Signal`, which end a list of names though not for rules (RFC 9309, 2.2.4). */
  takesRecords: boolean;
  usage: Record<'content-signal' | 'content-usage', Map<string, UsageRule>>;
  rules: Map<string, Rule>;
  crawlDelayMs: number | null;
}

export const ALLOW_ALL: RobotsRules = { rules: [], crawlDelayMs: null, sitemaps: [] };

const MAX_CRAWL_DELAY_MS = 24 * 60 * 60 * 1000;
const MAX_WRITTEN_LENGTH = 500;
/** How many characters one verdict may search for wildcard rules. It keeps a verdict to milliseconds. */
const MAX_SEARCHED = 4_000_000;
const TOO_COSTLY: RobotsVerdict = { allowed: false, line: null, rule: 'too many wildcard rules for a URL this long' };
const PRODUCT_TOKEN = /^(?:[\w-]+|\*(?!\S))/;
const SECONDS = /^\+?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e\d+)?/i;

/** RFC 9309, 2.2.2 compares a URL inside a query whether or not it is escaped. */
function withPlainUrlsInQuery(text: string): string {
  return text.replace(/\?[^*]*/, (query) => query.replaceAll('%3A', ':').replaceAll('%2F', '/'));
}

function comparablePath(path: string): string {
  return comparable(path).replace(/[*$]/g, (special) => (special === '*' ? '%2A' : '%24'));
}

/** `path` has one character a byte. */
export const patternOf = (path: string): string =>
  withPlainUrlsInQuery(comparable(path, 'latin1').replace(/\$(?!$)/g, '%24'));

function addRule(group: Group, { field, value, number, written }: RobotsLine): void {
  if (!value.startsWith('/') && !value.startsWith('*')) return;
  const pattern = patternOf(value);
  const allows = field === 'allow';
  const earlier = group.rules.get(pattern);
  if (earlier && (earlier[1] || !allows)) return;
  group.rules.set(pattern, [pattern, allows, number, written(MAX_WRITTEN_LENGTH)]);
}

function addUsage(group: Group, field: keyof Group['usage'], { value, number, written }: RobotsLine): void {
  const [start = '', path = ''] = /^(\/[^ \t]*)[ \t]*/.exec(value) ?? [];
  const refused = (field === 'content-signal' ? refusedBySignal : refusedByUsage)(value.slice(start.length));
  const pattern = patternOf(path);
  const name = `${refused} ${pattern}`;
  if (!group.usage[field].has(name))
    group.usage[field].set(name, [pattern, refused, number, written(MAX_WRITTEN_LENGTH)]);
}

function addDelay(group: Group, value: string): void {
  const seconds = SECONDS.exec(value)?.[0].replace(',', '.');
  if (seconds === undefined) return;
  const delayMs = Math.min(Math.round(Number(seconds) * 1000), MAX_CRAWL_DELAY_MS);
  group.crawlDelayMs = Math.max(group.crawlDelayMs ?? 0, delayMs);
}

/** Reads the groups that name `token` or, where none does, those for `*` (RFC 9309). */
export function parseRobots(body: Buffer, token: string = 'treadlight'): RobotsRules {
  const newGroup = (): Group => ({
    isNamed: false,
    isOpen: false,
    takesRecords: false,
    usage: { 'content-signal': new Map(), 'content-usage': new Map() },
    rules: new Map(),
    crawlDelayMs: null,
  });
  const ours = newGroup();
  const anyone = newGroup();
  const groups = new Map([
    [token.toLowerCase(), ours],
    ['*', anyone],
  ]);
  const sitemaps = new Set<string>();
  let followsRule = false;
  let followsRecord = false;
  let hasNames = false;

  for (const line of robotsLines(body)) {
    if (line.field === 'sitemap') {
      const url = line.value.replace(/[^ -~]+/g, (bytes) => comparable(bytes, 'latin1'));
      if (url !== '' && url.length <= MAX_URL_LENGTH) sitemaps.add(url);
    } else if (line.field === 'user-agent') {
      hasNames = true;
      if (followsRule || followsRecord) ours.takesRecords = anyone.takesRecords = followsRecord = false;
      if (followsRule) ours.isOpen = anyone.isOpen = followsRule = false;
      for (const name of line.value.split(',')) {
        const group = groups.get(PRODUCT_TOKEN.exec(name.trim())?.[0].toLowerCase() ?? '*?');
        if (group) group.isNamed = group.isOpen = group.takesRecords = true;
      }
    } else if (line.field === 'crawl-delay') {
      followsRecord = true;
      for (const group of groups.values()) if (group.takesRecords) addDelay(group, line.value);
    } else if (line.field === 'content-signal') {
      followsRecord = true;
      // Sites often put it above every group, for all crawlers.
      for (const group of groups.values()) if (group.takesRecords || !hasNames) addUsage(group, line.field, line);
    } else if (line.field === 'content-usage') {
      followsRule = true;
      for (const group of groups.values()) if (group.isOpen) addUsage(group, line.field, line);
    } else {
      followsRule = true;
      for (const group of groups.values()) if (group.isOpen) addRule(group, line);
    }
  }

  const { rules, crawlDelayMs, usage: fields } = ours.isNamed ? ours : anyone;
  const usage = Object.values(fields)
    .map((lines) => [...lines.values()].sort((a, b) => b[0].length - a[0].length || b[1] - a[1]))
    .filter((lines) => lines.some(([, refused]) => refused !== 0));
  const ordered = [...rules.values()].sort((a, b) => b[0].length - a[0].length || Number(b[1]) - Number(a[1]));
  return {
    rules: ordered,
    crawlDelayMs,
    sitemaps: [...sitemaps],
    ...(usage.length > 0 && { usage }),
    ...(body.length > MAX_ROBOTS_BYTES && { truncated: true }),
  };
}

function matches(pattern: string, path: string): boolean {
  if (pattern.endsWith('$')) return matchesPieces(pattern.slice(0, -1).split('*'), path);
  return pattern.includes('*') ? matchesPieces(`${pattern}*`.split('*'), path) : path.startsWith(pattern);
}

/** The first of these rules that matches a path, with its query. */
export function firstMatch<R extends readonly [string, ...unknown[]]>(
  rules: readonly R[],
  path: string,
): R | undefined | 'too-costly' {
  const spelling = comparablePath(path || '/');
  const plain = spelling.includes('%') ? withPlainUrlsInQuery(spelling) : spelling;
  let searched = 0;
  for (const rule of rules) {
    const pattern = rule[0];
    if (pattern.includes('*')) searched += spelling.length;
    if (searched > MAX_SEARCHED) return 'too-costly';
    if (matches(pattern, spelling) || (plain !== spelling && pattern.includes('?') && matches(pattern, plain)))
      return rule;
  }
  return undefined;
}

/** Whether a path, with its query, may be fetched, and the line that says so. */
export function robotsVerdict(robots: RobotsRules, path: string): RobotsVerdict {
  const rule = robots.rules.length > 0 && path !== '/robots.txt' ? firstMatch(robots.rules, path) : undefined;
  if (rule === 'too-costly') return TOO_COSTLY;
  return rule ? { allowed: rule[1], line: rule[2], rule: rule[3] } : { allowed: true, line: null, rule: null };
}
