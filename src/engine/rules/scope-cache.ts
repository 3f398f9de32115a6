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

  /** Those of `targets` that are out of scope. */
  async outside(targets: readonly ParsedUrl[]): Promise<Set<ParsedUrl>> {
    const mode = this.#mode;
    if (mode === 'any') return new Set();
    const nameOf = ({ hostname }: ParsedUrl): string => (mode === 'domain' ? domainOf(hostname) : siteOf(hostname));
    const read = new Map<string, ScopeEntry[]>();
    const doubtful = targets.filter((target) => {
      const name = nameOf(target);
      const entries = this.#entries.get(name);
      if (entries && inScope(target, mode, entries)) return false;
      if (!read.has(name)) read.set(name, []);
      return true;
    });
    for (const entry of await this.#frontier.rules.scopes(mode, [...read.keys()])) {
      read.get(mode === 'domain' ? entry.domain : entry.site)?.push(entry);
    }
    for (const [name, entries] of read) if (entries.length > 0) this.#entries.set(name, entries);
    return new Set(doubtful.filter((target) => !inScope(target, mode, read.get(nameOf(target)) ?? [])));
  }
}
