import { BoundedMap } from '../../core/bounded-map.ts';
import { Failure } from '../failure.ts';
import type { ReplyEnd } from '../reply.ts';
import type { Protocol } from '../transport.ts';
import type { H2Channel } from './h2-channel.ts';

const MAX_REMEMBERED_ORIGINS = 50_000;
/** So that with the default retries, a URL's last attempt is over HTTP/1.1. */
const MAX_FAULTS = 2;

/** Decides which origins are offered HTTP/2. An origin that has no entry has had no fault with it. */
export class Http2Fallback {
  readonly #isEnabled: boolean;
  readonly #faults = new BoundedMap<number | 'has-only-http2'>(MAX_REMEMBERED_ORIGINS);

  constructor(isEnabled: boolean) {
    this.#isEnabled = isEnabled;
  }

  protocolsFor(origin: string): Protocol[] {
    return this.#isEnabled && this.#faults.get(origin) !== MAX_FAULTS ? ['h2', 'http/1.1'] : ['http/1.1'];
  }

  /**
   * Takes note of how a request over HTTP/2 ended, and turns a failure that is not to count against the URL into one
   * of the kind `http2`. Each of those brings the origin closer to HTTP/1.1, so they cannot go on for ever.
   */
  afterRequest(origin: string, channel: H2Channel, end: ReplyEnd, wasCutShort: boolean, isPost: boolean): ReplyEnd {
    const faults = this.#faults.get(origin) ?? 0;
    if (faults === 'has-only-http2') return end;
    const failure = end instanceof Failure ? end : null;
    const isSilent = failure?.kind === 'timeout' && !channel.hasSettings;
    const violation = channel.violation ?? (isSilent ? 'the server agreed to HTTP/2, and then sent nothing' : null);
    if (violation === null && !wasCutShort && failure?.kind !== 'timeout') return end;
    const total = violation === null ? Math.min(faults + 1, MAX_FAULTS) : MAX_FAULTS;
    this.#faults.set(origin, total);
    const detail = violation ?? (failure?.kind === 'reset' ? failure.detail : null);
    if (detail === null || (isPost && !channel.wasRefused)) return end;
    return new Failure('http2', total === MAX_FAULTS ? `${detail}; changing to HTTP/1.1` : detail);
  }

  /** An origin that turns out to have no HTTP/1.1 goes back to HTTP/2 for good. */
  afterFailedDial(origin: string, failure: Failure): Failure {
    if (!failure.detail.endsWith('no application protocol') || this.#faults.get(origin) !== MAX_FAULTS) return failure;
    this.#faults.set(origin, 'has-only-http2');
    return new Failure('http2', 'the server has no HTTP/1.1; changing back to HTTP/2');
  }
}
