import type { MiddlewareHandler } from 'hono';
import { Problem } from './problems.ts';

const MAX_RUNNING = 4;
export const MAX_WAITING = 100;

/** Admits a few requests at a time to routes that hold whole pages in memory. Those that wait have read nothing yet. */
export function pageQueue(): MiddlewareHandler {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (_, next) => {
    if (running < MAX_RUNNING) running++;
    else if (waiting.length < MAX_WAITING) await new Promise<void>((resolve) => waiting.push(resolve));
    else {
      const detail = `${MAX_WAITING} requests already wait for pages to be read. Send it again shortly.`;
      throw new Problem(503, 'busy', detail, { headers: { 'retry-after': '1' } });
    }
    try {
      await next();
    } finally {
      const admit = waiting.shift();
      if (admit) admit();
      else running--;
    }
  };
}
