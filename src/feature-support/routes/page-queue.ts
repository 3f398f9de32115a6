import type { MiddlewareHandler } from 'hono';
import { Semaphore } from '../../core/semaphore.ts';
import { Problem } from './problems.ts';

const MAX_RUNNING = 4;
export const MAX_WAITING = 100;

/** Admits a few requests at a time to routes that hold whole pages in memory. Those that wait have read nothing yet. */
export function pageQueue(): MiddlewareHandler {
  const slots = new Semaphore(MAX_RUNNING);
  return async (_, next) => {
    if (slots.waiting >= MAX_WAITING) {
      const detail = `${MAX_WAITING} requests already wait for pages to be read. Send it again shortly.`;
      throw new Problem(503, 'busy', detail, { headers: { 'retry-after': '1' } });
    }
    await slots.take();
    await next().finally(() => slots.give());
  };
}
