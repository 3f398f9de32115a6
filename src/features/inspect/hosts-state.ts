import { formatDuration } from '../../core/settings/setting-values.ts';

export interface HostState {
  state: 'fetching' | 'delay' | 'retry' | 'ready' | 'deferred' | 'paused' | 'blocked' | 'idle';
  /** Why it is in that state, in words. */
  why: string;
}

export interface HostRow {
  host: string;
  owner: string | null;
  /** 0 when it has no owner, or that worker's lease has run out. */
  isHeld: number;
  dueAt: number | null;
  notBefore: number;
  delayMs: number;
  deferred: string | null;
  detail: string | null;
  queued: number;
  /** By the database's clock. */
  now: number;
}

/** What bears on every host. */
export interface Surroundings {
  paused: boolean;
  hasWorkers: boolean;
  /** The rule that blocks the whole host, or null. */
  blockOf(host: string): string | null;
}

/** Of several things that keep a host waiting, it names the one that will last longest. */
export function stateOf(row: HostRow, { paused, hasWorkers, blockOf }: Surroundings): HostState {
  const block = blockOf(row.host);
  if (block !== null) return { state: 'blocked', why: `Refused by ${block}` };
  if (row.deferred !== null) return { state: 'deferred', why: `${row.deferred}: ${row.detail ?? 'no detail'}` };
  if (row.queued === 0 && row.dueAt === null) return { state: 'idle', why: 'Nothing is queued' };
  if (paused) return { state: 'paused', why: 'The crawl is paused' };
  if (!hasWorkers) return { state: 'ready', why: 'No worker is running' };
  if (row.owner !== null && !row.isHeld) return { state: 'ready', why: 'Its worker was lost; another will take over' };
  if (row.notBefore > row.now) {
    const isPause = row.notBefore - row.now > row.delayMs;
    const why = isPause ? 'Backing off after an error' : `Keeping ${formatDuration(row.delayMs)} between requests`;
    return { state: 'delay', why };
  }
  if (row.isHeld) return { state: 'fetching', why: 'A worker is fetching from it' };
  if ((row.dueAt ?? 0) > row.now) return { state: 'retry', why: 'Waiting to try a URL again' };
  return { state: 'ready', why: 'Waiting for a free worker' };
}
