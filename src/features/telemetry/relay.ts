// Worker processes tell the process that started them what they did, so that its /metrics counts their work.
import type { Committed, WorkerObserver } from '../../engine/worker/deps.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { isWatched, telemetryOf } from './watch.ts';
import type { MeasuredCommit, MeasuredRequest } from './worker-metrics.ts';

/** What a worker has done since its last message. */
export interface Measured {
  requests: MeasuredRequest[];
  /** Null when it lost its lease instead. */
  commit: MeasuredCommit | null;
}

export function measuredBy(send: (measured: Measured) => void): WorkerObserver {
  const requests: MeasuredRequest[] = [];
  const committed = ({ results, ms }: Committed): void => {
    const commit = { ms, results: results.map(({ outcome, fetchedAt }) => ({ outcome, fetchedAt })) };
    send({ requests: requests.splice(0), commit });
  };
  return {
    requested: ({ status, bytes, sent, durationMs }) => void requests.push({ status, bytes, sent, durationMs }),
    committed,
    leaseLost: () => send({ requests: requests.splice(0), commit: null }),
  };
}

/** Null when nobody scrapes this process, or the workers have ports of their own and would be counted twice. */
export async function measureWorkers(context: CrawlContext): Promise<((measured: Measured) => void) | null> {
  if (!isWatched(context) || context.explicitSettings.metricsPort !== undefined) return null;
  const meter = (await telemetryOf(context)).ofWorkerProcesses();
  return ({ requests, commit }) => {
    for (const request of requests) meter.requested(request);
    if (commit) meter.committed(commit);
    else meter.leaseLost();
  };
}
