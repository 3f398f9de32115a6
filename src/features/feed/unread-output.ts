import { once } from 'node:events';
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { setImmediate as afterPolling } from 'node:timers/promises';
import { codeOf, orNull } from '../../core/errors.ts';

/**
 * Whether standard output, a pipe, still holds bytes that its reader has not taken. False where that cannot be known,
 * which is everywhere but Linux. Node has no poll(), but a read into an empty buffer fails with ENOBUFS exactly when
 * there is something to read, and takes nothing.
 */
export async function hasUnreadOutput(): Promise<boolean> {
  const fd = orNull(() => openSync('/proc/self/fd/1', constants.O_RDONLY | constants.O_NONBLOCK));
  if (fd === null) return false;
  let isUnread = false;
  const onread = { buffer: Buffer.alloc(0), callback: () => false };
  const options = { fd, readable: true, writable: false, onread };
  const readEnd = new Socket(options).on('error', (error) => {
    isUnread = codeOf(error) === 'ENOBUFS';
  });
  // While this end is open, a write would not notice that the real reader has gone.
  const closed = once(readEnd, 'close').catch(() => {});
  await afterPolling();
  await afterPolling();
  readEnd.destroy();
  await closed;
  return isUnread;
}
