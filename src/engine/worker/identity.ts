import { randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { codeOf, orNull } from '../../core/errors.ts';
import type { WorkerIdentity } from '../../store/frontier/workers.ts';

/** Linux's state and start time of a process. The start time tells it from a later process with the same id. */
function processStatus(pid: number): { state: string; start: string } | null {
  const fields = orNull(() => readFileSync(`/proc/${pid}/stat`, 'latin1'))
    ?.split(') ')
    .at(-1)
    ?.split(' ');
  return fields ? { state: fields[0] ?? '', start: fields[19] ?? '' } : null;
}

export function newIdentity(concurrency: number): WorkerIdentity {
  // Containers can share a host name and still not see each other's processes.
  const boot = orNull(() => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim());
  const namespace = orNull(() => readlinkSync('/proc/self/ns/pid'));
  return {
    id: `w${randomBytes(6).toString('hex')}`,
    name: hostname(),
    machine: [hostname(), boot, namespace].join(' '),
    pid: process.pid,
    processStart: processStatus(process.pid)?.start ?? null,
    concurrency,
  };
}

/** True only when it is certain, which it can be for a process of the same machine. */
export function isKnownDead(
  peer: Pick<WorkerIdentity, 'machine' | 'pid' | 'processStart'>,
  self: WorkerIdentity,
): boolean {
  if (peer.machine !== self.machine) return false;
  const status = processStatus(peer.pid);
  if (status) return status.state === 'Z' || (peer.processStart !== null && status.start !== peer.processStart);
  try {
    process.kill(peer.pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
