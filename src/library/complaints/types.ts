import type { AuditedRobots, AuditTotals } from '../../reports/audit.ts';

export interface Block {
  pattern: string;
  reason: string | null;
  createdAt: string;
}

export interface BlockResult extends Block {
  /** What `purge` removed: URLs that had a current or a past version, and bodies that nothing else used. */
  purged: { urls: number; bodies: number } | null;
}

export interface HostDelay {
  /** What shares the delay: a host name, or a domain with `politeBy: 'domain'`. */
  host: string;
  /** Its own delay if it has one, and otherwise the crawl's. */
  delayMs: number;
  hasOwnDelay: boolean;
}

export interface Audit extends HostDelay, AuditTotals {
  since: string | null;
  robots: AuditedRobots[];
}
