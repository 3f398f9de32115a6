const ECHO_MS = 300;
const PARENT_POLL_MS = 500;

/** Makes a command under npm see each Ctrl-C or SIGTERM exactly once, whichever shell npm has put between them. */
export function mendSignals() {
  // A shell that replaces itself with the command lets a signal arrive twice, from the terminal and from npm.
  // The second would be taken for a demand to stop at once.
  const emit = process.emit;
  let signalledAt = Number.NEGATIVE_INFINITY;
  process.emit = (event, ...args) => {
    if (event === 'SIGINT' || event === 'SIGTERM') {
      if (performance.now() - signalledAt < ECHO_MS) return true;
      signalledAt = performance.now();
      const keepHandled = () => {};
      process.on(event, keepHandled);
      setTimeout(() => process.off(event, keepHandled), ECHO_MS).unref();
    }
    return emit.call(process, event, ...args);
  };

  // A shell that stays dies of the SIGTERM that npm passes on, and would leave the command running.
  const parent = process.ppid;
  const watch = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(watch);
    if (signalledAt === Number.NEGATIVE_INFINITY) process.kill(process.pid, 'SIGTERM');
  }, PARENT_POLL_MS).unref();
}
