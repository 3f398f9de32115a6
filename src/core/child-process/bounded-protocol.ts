import { codeOf, type ErrorCode } from '../errors.ts';

// What a `BoundedProcess`, its child and the child's watchdog share.

export type Reply<Output> = { memoryMb: number } & ({ output: Output } | { code: ErrorCode | null; message: string });

/** What the child writes to standard error when it passes its limit. */
export const OVER_MEMORY = 'treadlight: over the memory limit';

export const ownMemoryMb = (): number => process.memoryUsage.rss() / 1e6;

/** Kills a group's leader and what it has started. Windows has no groups, but ends Node's children with it. */
export function killGroup(pid: number): void {
  try {
    process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL');
  } catch (error) {
    // It is already gone. macOS says EPERM of a group that holds only zombies.
    if (!['ESRCH', 'EPERM'].includes(codeOf(error))) throw error;
  }
}
