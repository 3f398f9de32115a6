import { TreadlightError } from '../../../core/errors.ts';
import type { Transaction } from '../../database.ts';
import type { WorkerIdentity } from '../../frontier/workers.ts';

type Process = Pick<WorkerIdentity, 'machine' | 'pid' | 'processStart'>;

/** True only when it is certain. */
export type IsDead = (process: Process) => boolean;

const ARCHIVE_ACTIVE_MS = 60_000;

const COLUMNS = 'machine, pid, process_start AS "processStart"';
const LEASED = `SELECT ${COLUMNS} FROM workers WHERE expires_at > NOW_MS
  UNION SELECT ${COLUMNS} FROM archive_runs WHERE revoked = 0 AND active_at > NOW_MS - ${ARCHIVE_ACTIVE_MS}`;

/** Throws while the old release works on the store. It would take tables that are half filled for the truth. */
export async function shutOutOldRelease(tx: Transaction, label: string, isDead?: IsDead): Promise<void> {
  await tx.lock('commits', 'exclusive');
  const media = await tx.all<{ identity: string }>('SELECT identity FROM media_workers WHERE expires_at > NOW_MS');
  const processes = [...(await tx.all<Process>(LEASED)), ...media.map(({ identity }): Process => JSON.parse(identity))];
  const alive = processes.filter((process) => !isDead?.(process));
  if (alive.length > 0) {
    const names = new Set(alive.map(({ pid, machine }) => `process ${pid} on ${machine.split(' ')[0]}`));
    const problem = `an older Treadlight is working on it (${[...names].slice(0, 5).join(', ')})`;
    const remedy = 'Stop its workers, then run this again. One that was killed may count for up to a minute.';
    throw new TreadlightError('store-unusable', `${label} needs an upgrade, but ${problem}. ${remedy}`);
  }
  // A run that has only been silent can then write no more.
  await tx.run('UPDATE archive_runs SET revoked = 1');
}
