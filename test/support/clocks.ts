import { systemClock } from '../../src/core/clock.ts';

/** Real time in whole milliseconds, which stands still while code runs. So two readings in a row always agree. */
export function steadyClock() {
  let reading = null;
  function now() {
    if (reading === null) {
      reading = Math.floor(performance.timeOrigin + performance.now());
      queueMicrotask(() => {
        reading = null;
      });
    }
    return reading;
  }
  return { ...systemClock, now, monotonic: now };
}

/** Time that passes only by `advance`, or for a wait of at most `passesUpTo` ms. After `release` it passes by itself. */
export function manualClock({ passesUpTo = 0 } = {}) {
  const start = Date.now();
  const timers = new Set();
  let elapsed = 0;
  function advance(ms) {
    elapsed += ms;
    for (const timer of [...timers]) if (timer.at <= elapsed && timers.delete(timer)) timer.callback();
  }
  return {
    now: () => start + elapsed,
    monotonic: () => elapsed,
    after(ms, callback) {
      const timer = { at: elapsed + ms, callback };
      timers.add(timer);
      if (ms <= passesUpTo) setImmediate(() => timers.has(timer) && advance(Math.max(0, timer.at - elapsed)));
      return () => void timers.delete(timer);
    },
    advance,
    waiting: () => timers.size,
    release: () => void setInterval(advance, 10, 10).unref(),
  };
}
