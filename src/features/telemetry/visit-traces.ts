import { ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { Clock } from '../../core/clock.ts';
import type { Committed, WorkerObserver } from '../../engine/worker/deps.ts';
import type { Attempt } from '../../store/frontier/visit-result.ts';

/** Some visits come to no result, such as one whose worker stops. Past this many, the oldest is ended. */
const MAX_OPEN = 5000;

/** Traces sampled visits after the fact, from the times that the worker records anyway. */
export function traceVisits(tracer: Tracer, clock: Clock): WorkerObserver {
  /** By the URL's key, from its request to its commit. */
  const open = new Map<string, Span>();
  function end(key: string): void {
    open.get(key)?.end(new Date(clock.now()));
    open.delete(key);
  }

  function requested({ key, url, startedAt, durationMs, status, error, bytes }: Attempt): void {
    if (key === null) return;
    const startTime = new Date(startedAt);
    const visit = open.get(key) ?? tracer.startSpan('visit', { startTime, root: true });
    if (!visit.isRecording()) return;
    open.set(key, visit.setAttribute('url.full', url));
    const request = tracer.startSpan('GET', { startTime, kind: SpanKind.CLIENT }, trace.setSpan(ROOT_CONTEXT, visit));
    request.setAttributes({
      'http.request.method': 'GET',
      'url.full': url,
      'http.response.status_code': status ?? undefined,
      'http.response.body.size': bytes,
    });
    if (status === null || status >= 400) request.setStatus({ code: SpanStatusCode.ERROR, message: error ?? '' });
    request.end(new Date(startedAt + durationMs));
    if (open.size > MAX_OPEN) end(open.keys().next().value as string);
  }

  function committed({ results, ms }: Committed): void {
    for (const { queued, outcome, reason, attempts } of results) {
      const visit = open.get(queued.key);
      if (!visit) continue;
      const now = clock.now();
      const commit = { startTime: new Date(now - ms), attributes: { 'treadlight.commit.results': results.length } };
      tracer.startSpan('commit', commit, trace.setSpan(ROOT_CONTEXT, visit)).end(new Date(now));
      visit.setAttributes({
        'treadlight.outcome': outcome === 'queued' ? 'retry' : outcome,
        'treadlight.reason': reason ?? undefined,
        'treadlight.depth': queued.depth,
        'treadlight.attempt': attempts,
      });
      if (outcome === 'failed' || outcome === 'dead') visit.setStatus({ code: SpanStatusCode.ERROR });
      end(queued.key);
    }
  }

  function leaseLost(): void {
    for (const [key, visit] of open) {
      visit.setStatus({ code: SpanStatusCode.ERROR, message: 'the lease was lost before the commit' });
      end(key);
    }
  }

  return { requested, committed, leaseLost };
}
