import { BoundedMap } from '../../core/bounded-map.ts';
import type { Frontier } from '../../store/frontier/frontier.ts';
import { domainOf } from '../../url/host.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { inScope, type ScopeEntry, type ScopeMode, siteOf } from '../../url/scope.ts';

const CACHED_SITES = 40_000;

/** Scope lives in the store, since there may be millions of seeds. Only a yes is cached: others may widen it. */
export class ScopeCache {
  readonly #frontier: Frontier;
  readonly #mode: ScopeMode;
  readonly #entries = new BoundedMap<ScopeEntry[]>(CACHED_SITES);

  constructor(frontier: Frontier, mode: ScopeMode) {
    this.#frontier = frontier;
    this.#mode = mode;
  }

  /** Says of each of `targets` whether it is in scope. */
  async covers(targets: readonly ParsedUrl[]): Promise<boolean[]> {
    const mode = this.#mode;
    if (mode === 'any') return targets.map(() => true);
    if (mode === 'path') return this.#coversEach(targets, mode);
    // In the other modes, one URL answers for its whole origin.
    const samples = [...new Map(targets.map((target) => [target.origin, target])).values()];
    const covered = await this.#coversEach(samples, mode);
    const origins = new Set(samples.filter((_, i) => covered[i]).map(({ origin }) => origin));
    return targets.map(({ origin }) => origins.has(origin));
  }

  async #coversEach(targets: readonly ParsedUrl[], mode: Exclude<ScopeMode, 'any'>): Promise<boolean[]> {
    const nameOf = ({ hostname }: ParsedUrl): string => (mode === 'domain' ? domainOf(hostname) : siteOf(hostname));
    const read = new Map<string, ScopeEntry[]>();
    const byCache = targets.map((target) => {
      const name = nameOf(target);
      const entries = this.#entries.get(name);
      if (entries && inScope(target, mode, entries)) return true;
      if (!read.has(name)) read.set(name, []);
      return false;
    });
    for (const entry of await this.#frontier.rules.scopes(mode, [...read.keys()])) {
      read.get(mode === 'domain' ? entry.domain : entry.site)?.push(entry);
    }
    for (const [name, entries] of read) if (entries.length > 0) this.#entries.set(name, entries);
    return targets.map((target, i) => byCache[i] || inScope(target, mode, read.get(nameOf(target)) ?? []));
  }
}
