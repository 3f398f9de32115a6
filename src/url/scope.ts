import { comparable } from './escapes.ts';
import { domainOf, withoutFinalDot } from './host.ts';
import { foldPath } from './key.ts';
import { type ParsedUrl, portSuffixOf, withoutQuery } from './parse-url.ts';

export type ScopeMode = 'site' | 'path' | 'domain' | 'any';

/** What one seed brings into scope, under every mode. */
export interface ScopeEntry {
  /** The hostname without `www.`. */
  site: string;
  domain: string;
  /** 0 for a default port. */
  port: number;
  /** The path up to and with its last slash. */
  folder: string;
}

export function siteOf(hostname: string): string {
  const name = withoutFinalDot(hostname);
  return name.startsWith('www.') ? name.slice('www.'.length) : name;
}

function portOf(target: ParsedUrl): number {
  return Number(portSuffixOf(target).slice(1));
}

function folderOf(target: ParsedUrl): string {
  // A route, after `#`, has slashes but no folders.
  const pathname = comparable(foldPath(withoutQuery(target.path).replace(/#.*/, '')));
  return pathname.slice(0, pathname.lastIndexOf('/') + 1);
}

export function scopeEntryOf(seed: ParsedUrl): ScopeEntry {
  return { site: siteOf(seed.hostname), domain: domainOf(seed.hostname), port: portOf(seed), folder: folderOf(seed) };
}

/** `entries` need only hold those of the target's site or, in domain mode, of its domain. */
export function inScope(target: ParsedUrl, mode: ScopeMode, entries: readonly ScopeEntry[]): boolean {
  if (mode === 'any') return true;
  if (entries.length === 0) return false;
  if (mode === 'domain') {
    const domain = domainOf(target.hostname);
    return entries.some((entry) => entry.domain === domain);
  }
  const site = siteOf(target.hostname);
  const port = portOf(target);
  const folder = mode === 'path' ? folderOf(target) : null;
  return entries.some(
    (entry) =>
      entry.site === site &&
      (port === 0 || port === entry.port) &&
      (folder === null || folder.startsWith(entry.folder)),
  );
}
