import { readFileSync } from 'node:fs';
import { orNull } from '../core/errors.ts';

/** Where the system does not say. Node raises its own limit at start-up, to 10,240 or more on macOS. */
const ASSUMED_DESCRIPTORS = 8192;
/** For Node itself, the store and the blob files. */
const RESERVED_DESCRIPTORS = 48;

/** How many connections may be open, busy or idle. The rest is left for DNS and for attempts at second addresses. */
export function socketAllowance(): number {
  const limits = orNull(() => readFileSync('/proc/self/limits', 'utf8')) ?? '';
  const descriptors = Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? ASSUMED_DESCRIPTORS);
  return Math.max(2, Math.floor((descriptors - RESERVED_DESCRIPTORS) * 0.75));
}
