import type { Hooks } from '../../core/hooks.ts';
import { whyKindIsOff } from '../../core/settings/assets.ts';
import { readsSitemaps, type Settings } from '../../core/settings/settings.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import { type RobotsRules, robotsVerdict } from '../../parse/robots/robots.ts';
import { FLAG, type Rejection } from '../../policy/candidate.ts';
import { hostWeights } from '../../policy/priority.ts';
import type { OperatorRules } from '../../store/control/control.ts';
import type { Blocklist } from '../../url/blocklist.ts';
import { Blocks, describeBlock } from '../../url/blocks.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { UrlPatterns } from '../../url/patterns.ts';
import { shapeTrap } from '../../url/traps/trap-shape.ts';

/** How a URL came to be known. */
export interface DiscoveryInfo {
  kind: UrlKind;
  depth: number;
  flags: number;
  seed?: number | true;
}

interface RuleSources {
  settings: Settings;
  hooks: Hooks;
  /** From the `--blocklist` files. */
  blocklist: Blocklist;
  operator: OperatorRules;
  /** The text of `--ca-file`. */
  ca: string | null;
}

export const skip = (reason: string, detail: string): Rejection => ({ outcome: 'skipped', reason, detail });

export const hasSeedRights = ({ seed, flags }: DiscoveryInfo): boolean => Boolean(seed || flags & FLAG.viaSeed);

/** Whether scope, --include and depth apply to it. */
export const isBoundByScope = (discovery: DiscoveryInfo): boolean =>
  discovery.kind === 'page' && !hasSeedRights(discovery) && !(discovery.flags & FLAG.alone);

/** The line of robots.txt that disallows a URL, or null. */
export function describeDisallowed(robots: RobotsRules, { origin, path }: ParsedUrl): string | null {
  const { allowed, line, rule } = robotsVerdict(robots, path);
  return allowed ? null : `${origin}/robots.txt${line === null ? '' : ` line ${line}`}: ${rule}`;
}

/** One revision of the crawl's rules. It never changes: a new revision replaces it. */
export class CrawlRules {
  readonly settings: Settings;
  readonly hooks: Hooks;
  readonly ca: string | null;
  readonly weightOf: (host: string) => number;
  readonly #blocklist: Blocklist;
  readonly #blocks: Blocks;
  readonly #hostDelays: Map<string, number>;
  readonly #include: UrlPatterns;
  readonly #exclude: UrlPatterns;
  readonly #notTrap: UrlPatterns;
  /** Made once, since most links on real pages end in one of these. */
  readonly #rejections: Record<'scope' | 'include' | 'depth', Rejection>;

  constructor({ settings, hooks, blocklist, operator, ca }: RuleSources) {
    this.settings = settings;
    this.hooks = hooks;
    this.ca = ca;
    this.weightOf = hostWeights(settings.priority);
    this.#blocklist = blocklist;
    this.#blocks = new Blocks(operator.blocks);
    this.#hostDelays = operator.hostDelays;
    this.#include = new UrlPatterns(settings.include);
    this.#exclude = new UrlPatterns(settings.exclude);
    this.#notTrap = new UrlPatterns(settings.notTrap);
    this.#rejections = {
      scope: skip('scope', `outside --scope ${settings.scope}`),
      include: skip('excluded', 'no --include pattern matches'),
      depth: skip('depth', `deeper than --max-depth ${settings.maxDepth}`),
    };
  }

  delayOf(host: string): number {
    return this.#hostDelays.get(host) ?? this.settings.delay;
  }

  blockedAddress(address: string): string | null {
    return this.#blocks.matchAddress(address) ?? this.#blocklist.matchAddress(address);
  }

  blocked(target: ParsedUrl): Rejection | null {
    const block = this.#blocks.match(target);
    if (block !== null) return skip('blocked', describeBlock(block));
    const entry = this.#blocklist.match(target);
    return entry === null ? null : skip('blocked', `the blocklist entry ${entry}`);
  }

  mayBeTrap(target: ParsedUrl, discovery: DiscoveryInfo): boolean {
    return !hasSeedRights(discovery) && this.#notTrap.match(target) === null;
  }

  /** The first rule that keeps a URL from being fetched. Only pages are bound by scope, --include and depth. */
  rejectionOf(target: ParsedUrl, discovery: DiscoveryInfo, inScope: boolean): Rejection | null {
    const blocked = this.blocked(target);
    if (blocked) return blocked;
    if (discovery.flags & FLAG.unasked && !readsSitemaps(this.settings)) return skip('excluded', 'sitemaps are off');
    const { maxDepth } = this.settings;
    const kindIsOff = whyKindIsOff(discovery.kind, this.settings);
    if (kindIsOff !== null) return skip('excluded', kindIsOff);
    const isBound = isBoundByScope(discovery);
    if (isBound && !inScope) return this.#rejections.scope;
    const excluded = this.#exclude.match(target);
    if (excluded !== null) return skip('excluded', `--exclude ${excluded}`);
    if (isBound && !this.#include.empty && this.#include.match(target) === null) return this.#rejections.include;
    if (isBound && maxDepth !== null && discovery.depth > maxDepth) return this.#rejections.depth;
    const shape = shapeTrap(target);
    return shape !== null && this.mayBeTrap(target, discovery) ? skip('trap', shape) : null;
  }
}
