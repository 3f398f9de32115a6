import type { Contributions } from '../../feature-support/context.ts';
import { isExported } from './environment.ts';
import { isWatched, telemetryOf } from './feature.ts';

export const startJob: Required<Contributions>['job'] = async (context, { fetchingEnded }) => {
  const isScraped = context.explicitSettings.metricsPort !== undefined || isWatched(context);
  if (!isScraped && !isExported('METRICS') && !isExported('TRACES')) return null;
  return (await telemetryOf(context)).watchRun(fetchingEnded);
};
