import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { setPaused } from '../../store/control/operator.ts';
import type { AuditedRequest } from './audit.ts';
import type { Audit, Block, BlockOptions, BlockResult, HostDelay } from './types.ts';

export type { Audit, AuditedRequest, Block, BlockOptions, BlockResult, HostDelay };

export interface AuditOptions {
  /** A date, a time, or an age such as `2h`. */
  since?: string | Date | undefined;
}

/** The part of a crawl that answers a site's complaint. Every change reaches running workers within five seconds. */
export interface ComplaintsApi {
  /** Sums up the requests that reached a host; with `politeBy: 'domain'`, its whole domain. */
  audit(host: string, options?: AuditOptions): Promise<Audit>;
  /** Streams those requests, oldest first. */
  auditLog(host: string, options?: AuditOptions): AsyncGenerator<AuditedRequest, void>;
  /** Takes a domain, a URL prefix, an address range, a glob or `re:PATTERN`. `purge` also removes what was stored. */
  block(pattern: string, options?: BlockOptions): Promise<BlockResult>;
  /** Workers queue again what the block had skipped. Rejects with `not-found` if there is no such block. */
  unblock(pattern: string): Promise<Block>;
  blocks(): Promise<Block[]>;
  /** Replaces the `delay` setting for one host, as in `'20s'`. Null clears it. A longer Crawl-delay still wins. */
  setHostDelay(host: string, delay: string | 0 | null): Promise<HostDelay>;
  /** This host's delay, or else those of all hosts that have their own. */
  hostDelays(host?: string): Promise<HostDelay[]>;
  /** No request starts until `resume`. Both resolve to whether they changed anything. */
  pause(): Promise<boolean>;
  resume(): Promise<boolean>;
}

function api(context: CrawlContext): ComplaintsApi {
  const blocking = () => import('./blocks.ts');
  const hosts = () => import('./hosts.ts');
  return {
    audit: async (host, { since } = {}) => (await hosts()).audit(context, host, since),
    async *auditLog(host, { since } = {}) {
      yield* (await hosts()).auditLog(context, host, since);
    },
    block: async (pattern, options = {}) =>
      context.finishBeforeClose((await blocking()).block(context, pattern, options)),
    unblock: async (pattern) => (await blocking()).unblock(context, pattern),
    blocks: async () => (await blocking()).blocks(context),
    setHostDelay: async (host, delay) => (await hosts()).setHostDelay(context, host, delay),
    hostDelays: async (host) => (await hosts()).hostDelays(context, host),
    pause: async () => setPaused(await context.database(), true),
    resume: async () => setPaused(await context.database(), false),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends ComplaintsApi {}
}

export const complaints: Feature<ComplaintsApi> = {
  api,
  commands: {
    block: async () => ({ register: (await import('./commands/controls.ts')).registerBlock }),
    unblock: async () => ({ register: (await import('./commands/controls.ts')).registerUnblock }),
    host: async () => ({ register: (await import('./commands/controls.ts')).registerHost }),
    pause: async () => ({ register: (await import('./commands/controls.ts')).registerPause }),
    resume: async () => ({ register: (await import('./commands/controls.ts')).registerResume }),
    audit: () => import('./commands/audit.ts'),
  },
  routes: () => import('./routes.ts'),
};
