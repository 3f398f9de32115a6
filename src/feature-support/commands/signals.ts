import { tell } from './output.ts';

const INTERRUPTED = 130;
const TERMINATED = 143;
/** npm and the terminal may each deliver the same Ctrl-C. */
const ECHO_MS = 300;

const controller = new AbortController();
let stoppedBy: NodeJS.Signals | undefined;
let stoppedAt = 0;

export const wasInterrupted = (): boolean => controller.signal.aborted;

function onSignal(name: NodeJS.Signals): void {
  if (stoppedBy) {
    if (name === 'SIGINT' && performance.now() - stoppedAt > ECHO_MS) process.exit(INTERRUPTED);
    return;
  }
  stoppedBy = name;
  stoppedAt = performance.now();
  process.exitCode = name === 'SIGINT' ? INTERRUPTED : TERMINATED;
  tell(name === 'SIGINT' ? 'Stopping. Press Ctrl-C again to quit at once.' : 'Stopping.');
  controller.abort();
}

/** From now on SIGINT and SIGTERM abort this signal, and set the exit code, instead of killing the process. */
export function stopSignal(): AbortSignal {
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.off(name, onSignal).on(name, onSignal);
  return controller.signal;
}

/** SIGTERM is how a service is asked to stop, so a command that has drained cleanly ends with 0. */
export function markDrained(): void {
  if (stoppedBy === 'SIGTERM') process.exitCode = 0;
}
