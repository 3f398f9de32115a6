import { ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { Clock } from '../../core/clock.ts';
import type { Committed, WorkerObserver } from '../../engine/worker/deps.ts';
import type { Attempt } from '../../store/frontier/visit-result.ts';

/** Some visits come to no result, such as one whose worker stops. Past this many, the oldest is ended. */
const MAX_OPEN = 5000;

/** Traces sampled visits after the fact, from the times that the worker records anyway. */
export class VisitTraces implements WorkerObserver {
  readonly #tracer: Tracer;
  readonly #clock: Clock;
  /** By the URL's key, from its request to its commit. */
  readonly #open = new Map<string, Span>();

  constructor(tracer: Tracer, clock: Clock) {
    this.#tracer = tracer;
    this.#clock = clock;
  }

  requested({ key, url, startedAt, durationMs, status, error, bytes }: Attempt): void {
    if (key === null) return;
    const startTime = new Date(startedAt);
    const visit = this.#open.get(key) ?? this.#tracer.startSpan('visit', { startTime, root: true });
    if (!visit.isRecording()) return;
    this.#open.set(key, visit.setAttribute('url.full', url));
    const request = this.#tracer.startSpan(
      'GET',
      { startTime, kind: SpanKind.CLIENT },
      trace.setSpan(ROOT_CONTEXT, visit),
    );
    request.setAttributes({
      'http.request.method': 'GET',
      'url.full': url,
      'http.response.status_code': status ?? undefined,
      'http.response.body.size': bytes,
    });
    if (status === null || status >= 400) request.setStatus({ code: SpanStatusCode.ERROR, message: error ?? '' });
    request.end(new Date(startedAt + durationMs));
    if (this.#open.size > MAX_OPEN) this.#end(this.#open.keys().next().value as string);
  }

  committed({ results, ms }: Committed): void {
    for (const { queued, outcome, reason, attempts } of results) {
      const visit = this.#open.get(queued.key);
      if (!visit) continue;
      const now = this.#clock.now();
      const commit = { startTime: new Date(now - ms), attributes: { 'treadlight.commit.results': results.length } };
      this.#tracer.startSpan('commit', commit, trace.setSpan(ROOT_CONTEXT, visit)).end(new Date(now));
      visit.setAttributes({
        'treadlight.outcome': outcome === 'queued' ? 'retry' : outcome,
        'treadlight.reason': reason ?? undefined,
        'treadlight.depth': queued.depth,
        'treadlight.attempt': attempts,
      });
      if (outcome === 'failed' || outcome === 'dead') visit.setStatus({ code: SpanStatusCode.ERROR });
      this.#end(queued.key);
    }
  }

  leaseLost(): void {
    for (const [key, visit] of this.#open) {
      visit.setStatus({ code: SpanStatusCode.ERROR, message: 'the lease was lost before the commit' });
      this.#end(key);
    }
  }

  #end(key: string): void {
    this.#open.get(key)?.end(new Date(this.#clock.now()));
    this.#open.delete(key);
  }
}
