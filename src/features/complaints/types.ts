import type { DelayInForce } from '../inspect/index.ts';
import type { AuditedRobots, AuditTotals } from './audit.ts';

export interface Block {
  pattern: string;
  reason: string | null;
  createdAt: string;
}

export interface BlockOptions {
  reason?: string | undefined;
  /** Also remove what was stored. */
  purge?: boolean | undefined;
  /** With `purge`: also remove the URLs themselves, and the record of their requests. */
  forget?: boolean | undefined;
  /** With `purge`: change nothing, not even the block, and count what would go. */
  dryRun?: boolean | undefined;
}

export interface BlockResult extends Block {
  /** What `purge` removed: URLs that had a current or a past version, and bodies that nothing else used. */
  purged: { urls: number; bodies: number } | null;
  /** The URLs that `forget` removed. */
  forgotten: number;
  /** Old versions of objects that `purge` deleted from a versioned bucket. */
  objectVersions: number;
  /** Sentences on deleted bodies whose bytes could not be destroyed, and what to do. */
  remaining: string[];
  /** If so, nothing was changed, and the figures say what would be. */
  dryRun: boolean;
}

export type Purged = Pick<BlockResult, 'purged' | 'forgotten' | 'objectVersions' | 'remaining'>;

export interface HostDelay {
  /** What shares the delay: a host name, or a domain with `politeBy: 'domain'`. */
  host: string;
  /** Its own delay if it has one, and otherwise the crawl's. */
  delayMs: number;
  hasOwnDelay: boolean;
  /** Present while the site's Crawl-delay or a back-off makes the wait longer than that. */
  inForce?: DelayInForce;
}

export interface Audit extends HostDelay, AuditTotals {
  since: string | null;
  robots: AuditedRobots[];
}
