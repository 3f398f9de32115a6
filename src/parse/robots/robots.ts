import { MAX_ROBOTS_BYTES, MAX_URL_LENGTH } from '../../core/limits.ts';
import { comparable } from '../../url/escapes.ts';
import { matchesPieces } from '../../url/wildcard.ts';
import { type RobotsLine, robotsLines } from './robots-lines.ts';

/** `pattern` is in the spelling of `comparablePath`, but for its wildcards and a final `$`. */
type Rule = [pattern: string, allows: boolean, line: number, written: string];

/** What one robots.txt asks of one crawler, as plain JSON. */
export interface RobotsRules {
  /** In order of precedence: the first that matches decides. */
  rules: Rule[];
  crawlDelayMs: number | null;
  /** As written, so possibly relative to the robots.txt. */
  sitemaps: string[];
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
  /** The same for `Crawl-delay`, which ends a list of names for later delays though not for rules (RFC 9309, 2.2.4). */
  takesDelay: boolean;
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

function addRule(group: Group, { field, value, number, written }: RobotsLine): void {
  if (!value.startsWith('/') && !value.startsWith('*')) return;
  const pattern = withPlainUrlsInQuery(comparable(value, 'latin1').replace(/\$(?!$)/g, '%24'));
  const allows = field === 'allow';
  const earlier = group.rules.get(pattern);
  if (earlier && (earlier[1] || !allows)) return;
  group.rules.set(pattern, [pattern, allows, number, written(MAX_WRITTEN_LENGTH)]);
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
    takesDelay: false,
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
  let followsDelay = false;

  for (const line of robotsLines(body)) {
    if (line.field === 'sitemap') {
      const url = line.value.replace(/[^ -~]+/g, (bytes) => comparable(bytes, 'latin1'));
      if (url !== '' && url.length <= MAX_URL_LENGTH) sitemaps.add(url);
    } else if (line.field === 'user-agent') {
      if (followsRule || followsDelay) ours.takesDelay = anyone.takesDelay = followsDelay = false;
      if (followsRule) ours.isOpen = anyone.isOpen = followsRule = false;
      for (const name of line.value.split(',')) {
        const group = groups.get(PRODUCT_TOKEN.exec(name.trim())?.[0].toLowerCase() ?? '*?');
        if (group) group.isNamed = group.isOpen = group.takesDelay = true;
      }
    } else if (line.field === 'crawl-delay') {
      followsDelay = true;
      for (const group of groups.values()) if (group.takesDelay) addDelay(group, line.value);
    } else {
      followsRule = true;
      for (const group of groups.values()) if (group.isOpen) addRule(group, line);
    }
  }

  const { rules, crawlDelayMs } = ours.isNamed ? ours : anyone;
  const ordered = [...rules.values()].sort((a, b) => b[0].length - a[0].length || Number(b[1]) - Number(a[1]));
  return {
    rules: ordered,
    crawlDelayMs,
    sitemaps: [...sitemaps],
    ...(body.length > MAX_ROBOTS_BYTES && { truncated: true }),
  };
}

function matches(pattern: string, path: string): boolean {
  if (pattern.endsWith('$')) return matchesPieces(pattern.slice(0, -1).split('*'), path);
  return pattern.includes('*') ? matchesPieces(`${pattern}*`.split('*'), path) : path.startsWith(pattern);
}

/** Whether a path, with its query, may be fetched, and the line that says so. */
export function robotsVerdict(robots: RobotsRules, path: string): RobotsVerdict {
  if (robots.rules.length > 0 && path !== '/robots.txt') {
    const spelling = comparablePath(path || '/');
    const plain = spelling.includes('%') ? withPlainUrlsInQuery(spelling) : spelling;
    let searched = 0;
    for (const rule of robots.rules) {
      const pattern = rule[0];
      if (pattern.includes('*')) searched += spelling.length;
      if (searched > MAX_SEARCHED) return TOO_COSTLY;
      if (matches(pattern, spelling) || (plain !== spelling && pattern.includes('?') && matches(pattern, plain)))
        return { allowed: rule[1], line: rule[2], rule: rule[3] };
    }
  }
  return { allowed: true, line: null, rule: null };
}
