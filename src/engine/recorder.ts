// What a `Recorder`, which handler.ts defines, is given and gives back.
import type { ResponseHead } from '../core/response.ts';
import type { UrlKind } from '../core/url-kinds.ts';
import type { FetchResult } from '../http/transport.ts';
import type { ParsedUrl } from '../url/parse-url.ts';

/** What a request was made for: a visit to a URL of that kind, a page's load, or an origin's rules. */
export type Purpose = UrlKind | 'load' | 'robots';

/** A request that was answered. */
export interface Transcript {
  purpose: Purpose;
  host: string;
  target: ParsedUrl;
  cycle: number;
  startedAt: number;
  /** Of a POST. */
  body: Buffer | undefined;
  /** With the body that `Recorder.planUnread` asked for. */
  result: FetchResult & { ok: true };
  /** Why that body did not come. `result` then has no `requestHead` either. */
  failure: (FetchResult & { ok: false }) | null;
}

/** The latest recorded answer to a GET. */
export interface RecordedReply {
  head: ResponseHead;
  /** Null for an empty body. */
  hash: string | null;
  /** These three are those of the request that last confirmed it, perhaps with a 304. */
  purpose: Purpose;
  cycle: number;
  startedAt: number;
}
