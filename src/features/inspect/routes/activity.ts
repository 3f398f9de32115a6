import { z } from '@hono/zod-openapi';
import { sleep, systemClock } from '../../../core/clock.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';
import { moment } from '../../../feature-support/routes/records.ts';

export const Sample = z.object({
  at: moment,
  rate: z.number().describe('URLs finished a second'),
  queued: z.int(),
  done: z.int(),
  errors: z.int(),
  skipped: z.int(),
});
type Sample = z.infer<typeof Sample>;

const INTERVAL_MS = 2000;
const MAX_SAMPLES = 300;

/** The last ten minutes of progress, so that a dashboard opens with its charts filled. It grows until `signal` aborts. */
export function recordActivity(crawl: Crawl, signal: AbortSignal): Sample[] {
  const samples: Sample[] = [];
  async function record(): Promise<void> {
    let before: { cycle: string | null; done: number; time: number } | undefined;
    while (!signal.aborted) {
      // While the store is unavailable there are no samples, and /readyz says so.
      const progress = await crawl.progress().catch(() => null);
      if (progress) {
        const { cycle, queued, done, errors, skipped } = progress;
        const time = systemClock.monotonic();
        const gained = before ? done - (before.cycle === cycle ? before.done : 0) : 0;
        const rate = before ? Math.round((Math.max(0, gained) * 100_000) / (time - before.time)) / 100 : 0;
        if (samples.push({ at: new Date().toISOString(), rate, queued, done, errors, skipped }) > MAX_SAMPLES)
          samples.shift();
        before = { cycle, done, time };
      }
      await sleep(systemClock, INTERVAL_MS, signal);
    }
  }
  void record();
  return samples;
}
