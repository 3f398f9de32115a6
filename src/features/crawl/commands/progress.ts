import { type Clock, sleep, systemClock } from '../../../core/clock.ts';
import { counted, number, rate, timeSpan } from '../../../feature-support/commands/format.ts';
import { hasLiveLine, log, setLiveLine } from '../../../feature-support/commands/output.ts';
import type { Progress } from '../../inspect/index.ts';

const LIVE_EVERY_MS = 250;
const PLAIN_EVERY_MS = 3000;
const RATE_WINDOW_MS = 10_000;
/** A log gets a line this often even when nothing moves. */
const PLAIN_AT_LEAST_EVERY_MS = 60_000;

export function progressLine({ done, queued, deferred, errors, paused }: Progress, perSecond: number): string {
  return [
    paused && 'paused',
    `${number(done)} done`,
    `${number(queued)} queued`,
    deferred > 0 && `${number(deferred)} deferred`,
    `${rate(perSecond)} pages/s`,
    counted(errors, 'error'),
    queued > 0 && perSecond > 0 && `${timeSpan(Math.ceil(queued / perSecond))} left`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Shows progress on standard error until `signal` aborts. It is read from the store, so it covers every worker. */
export async function showProgress(
  read: () => Promise<Progress>,
  signal: AbortSignal,
  clock: Clock = systemClock,
): Promise<void> {
  const isLive = hasLiveLine();
  let samples: { at: number; done: number }[] = [];
  let shown = { at: clock.monotonic(), line: '' };
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    // The worker reports an unavailable store, and waits for it.
    const progress = await read().catch(() => undefined);
    if (progress && !signal.aborted) {
      const now = { at: clock.monotonic(), done: progress.done };
      samples = [...samples.filter(({ at, done }) => now.at - at <= RATE_WINDOW_MS && done <= now.done), now];
      const [oldest = now] = samples;
      const perSecond = (1000 * (now.done - oldest.done)) / Math.max(1, now.at - oldest.at);
      const line = progressLine(progress, perSecond);
      if (isLive) setLiveLine(line);
      else if (!isFirst && (line !== shown.line || now.at - shown.at >= PLAIN_AT_LEAST_EVERY_MS)) {
        log({ level: 'info', code: 'progress', ...progress, rate: Math.round(perSecond * 10) / 10 }, line);
        shown = { at: now.at, line };
      }
    }
    await sleep(clock, isLive ? LIVE_EVERY_MS : PLAIN_EVERY_MS, signal);
  }
}
