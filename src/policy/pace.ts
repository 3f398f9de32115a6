const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 60_000;
const SLOW_REPLY_MS = 1000;
/** Below this the extra wait is dropped, so that a host recovers fully. */
const LEAST_EXTRA_MS = 50;
const MAX_PAUSE_MS = 7 * 86_400_000;

export interface Reply {
  /** Null when there was no answer. */
  status: number | null;
  durationMs: number;
}

export const asksToSlowDown = (status: number | null): boolean => status === 429 || status === 503;

/**
 * The wait that is added to a host's delay while it struggles.
 * It starts at half a second and at most doubles. A slow reply adds at most its own duration, and a good one halves it.
 */
export function nextExtraWait(extraMs: number, { status, durationMs }: Reply): number {
  const doubled = Math.min(MAX_BACKOFF_MS, Math.max(FIRST_BACKOFF_MS, extraMs * 2));
  const halved = extraMs / 2 < LEAST_EXTRA_MS ? 0 : extraMs / 2;
  if (asksToSlowDown(status)) return doubled;
  if (durationMs >= SLOW_REPLY_MS) return Math.max(halved, Math.min(doubled, durationMs));
  return status === null ? extraMs : halved;
}

/** How long a Retry-After header asks us to wait. A date is read against the server's own `Date`, if it sent one. */
export function retryAfterMs(value: string | null, serverDate: string | null, now: number): number | null {
  if (value === null) return null;
  const seconds = /^\s*(\d+(?:\.\d+)?)\s*(?:$|[,;])/.exec(value)?.[1];
  const ms = seconds === undefined ? httpDate(value) - (httpDate(serverDate ?? '') || now) : Number(seconds) * 1000;
  return ms > 0 ? Math.min(MAX_PAUSE_MS, Math.ceil(ms)) : null;
}

/** The obsolete asctime form names no zone, and means GMT. */
function httpDate(text: string): number {
  if (!/\d:\d\d/.test(text)) return Number.NaN;
  return Date.parse(/(GMT|UTC|Z|[+-]\d\d:?\d\d)\s*$/i.test(text) ? text : `${text} GMT`);
}
