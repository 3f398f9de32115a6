import type { Histogram, Meter } from '@opentelemetry/api';
import type { Attempt, VisitResult } from '../../store/frontier/visit-result.ts';

export type MeasuredRequest = Pick<Attempt, 'status' | 'bytes' | 'sent' | 'durationMs'>;

export interface MeasuredCommit {
  results: readonly Pick<VisitResult, 'outcome' | 'fetchedAt'>[];
  ms: number;
}

/** An observer of a worker that needs only what can pass between processes. */
export interface WorkerMeter {
  requested(request: MeasuredRequest): void;
  committed(commit: MeasuredCommit): void;
  leaseLost(): void;
}

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** Every label has a small, fixed set of values. */
export function measureWorker(meter: Meter): WorkerMeter {
  const counter = (name: string, description: string) => meter.createCounter(`treadlight_${name}`, { description });
  const timer = (name: string, description: string): Histogram =>
    meter.createHistogram(`treadlight_${name}_seconds`, {
      description,
      unit: 's',
      advice: { explicitBucketBoundaries: SECONDS },
    });
  const fetches = counter('fetches', 'Committed fetches of a URL, by outcome.');
  const requests = counter('requests', 'Requests, robots.txt included, by the class of their status.');
  const bytes = counter('response_bytes', 'Bytes of bodies received, as they came over the wire.');
  const leasesLost = counter('leases_lost', 'Times that others took over the hosts of this worker.');
  const latency = timer('request_duration', 'From sending a request to the last byte of its answer.');
  const commitTime = timer('commit_duration', 'How long a commit took.');
  // A series must exist before its first increase, or rate() misses that.
  bytes.add(0);
  leasesLost.add(0);
  return {
    requested(attempt) {
      requests.add(1, { status: attempt.status === null ? 'none' : `${Math.floor(attempt.status / 100)}xx` });
      bytes.add(attempt.bytes);
      if (attempt.sent) latency.record(attempt.durationMs / 1000);
    },
    committed({ results, ms }) {
      commitTime.record(ms / 1000);
      for (const { outcome, fetchedAt } of results) {
        if (fetchedAt !== null) fetches.add(1, { outcome: outcome === 'queued' ? 'retry' : outcome });
      }
    },
    leaseLost: () => leasesLost.add(1),
  };
}
