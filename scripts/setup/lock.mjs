import { rmSync, statSync, writeFileSync } from 'node:fs';
import { readIfPresent, statePath } from './project.mjs';

const POLL_MS = 100;
/** Longer than any install, so the process id in a lock this old has been given to another program. */
const ABANDONED_MS = 30 * 60_000;
const UNWRITTEN_MS = 5000;

function isAbandoned(path) {
  const holder = Number(readIfPresent(path));
  const age = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
  if (!holder) return age > UNWRITTEN_MS;
  try {
    process.kill(holder, 0);
  } catch (error) {
    // A holder that ended normally may already have a successor.
    if (error.code === 'ESRCH') return Number(readIfPresent(path)) === holder;
  }
  return holder === process.pid || age > ABANDONED_MS;
}

function tryLock(path) {
  try {
    writeFileSync(path, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
    if (isAbandoned(path)) rmSync(path, { force: true });
    return false;
  }
}

/** Runs `work` if `isNeeded()` still holds once no other process is doing the work of that name. */
export function onceAmongProcesses(name, isNeeded, work) {
  if (!isNeeded()) return;
  const path = statePath(`${name}.lock`);
  while (!tryLock(path)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
  try {
    if (isNeeded()) work();
  } finally {
    rmSync(path, { force: true });
  }
}
