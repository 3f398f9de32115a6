import { readOption, wholeNumber } from '../../core/settings/setting-values.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { readCycles } from '../../store/read/cycles.ts';
import type { CyclesApi } from './types.ts';

function api(context: CrawlContext): CyclesApi {
  const scheduling = () => import('./schedules.ts');
  return {
    addSchedule: async (name, options) => (await scheduling()).addSchedule(context, name, options),
    schedules: async () => (await scheduling()).listSchedules(context),
    removeSchedule: async (name) => (await scheduling()).removeSchedule(context, name),
    recrawl: (options = {}) =>
      context.finishBeforeClose(import('./recrawl.ts').then(({ recrawl }) => recrawl(context, options))),
    cycles: async ({ limit = 100 } = {}) =>
      readCycles(await context.database(), null, readOption('limit', limit, wholeNumber(1))),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends CyclesApi {}
}

export const cycles: Feature<CyclesApi> = {
  api,
  commands: {
    recrawl: () => import('./commands/recrawl.ts'),
    schedule: () => import('./commands/schedule.ts'),
  },
  routes: () => import('./routes.ts'),
  job: async (context, run) => (run.isGuest ? null : (await import('./job.ts')).startJob(context, run)),
};
