import { isExported } from '../../jobs/telemetry/environment.ts';
import type { StartSideJob } from '../worker/side-job.ts';
import { isWatched, telemetryOf } from './telemetry.ts';

export const startTelemetryJob: StartSideJob = async (context, { fetchingEnded }) => {
  const isScraped = context.given.metricsPort !== undefined || isWatched(context);
  if (!isScraped && !isExported('METRICS') && !isExported('TRACES')) return null;
  return (await telemetryOf(context)).watchRun(fetchingEnded);
};
