import type { StartBackgroundJob } from '../../feature-support/background-job.ts';
import { isExported } from './environment.ts';
import { isWatched, telemetryOf } from './feature.ts';

export const startTelemetryJob: StartBackgroundJob = async (context, { fetchingEnded }) => {
  const isScraped = context.given.metricsPort !== undefined || isWatched(context);
  if (!isScraped && !isExported('METRICS') && !isExported('TRACES')) return null;
  return (await telemetryOf(context)).watchRun(fetchingEnded);
};
