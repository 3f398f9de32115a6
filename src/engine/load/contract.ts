import type { HeaderList } from '../../core/response.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';

/** A further request that a visit makes, for any URL on any host. Every rule but scope applies to it. */
export interface LoadRequest {
  /** Absolute. A fragment is ignored. */
  url: string;
  /** Sent by POST. Without it the request is a GET. */
  body?: Buffer;
  /** Those that are the client's own, such as `User-Agent`, `Host` and validators, are left out. */
  headers?: readonly (readonly [string, string])[];
  /** Whether other pages may be given the same reply in this cycle, as for a script. `no-store` prevents that. */
  isShared?: boolean;
  /** A shared reply is revalidated this often, instead of once in a cycle. */
  sharedForMs?: number;
  /** False returns a redirect as the reply. */
  followsRedirects?: boolean;
  /** Withdraws the request, unless it has been sent. The end of the visit does so too. */
  signal?: AbortSignal;
}

/** One request of a load. `body` is that of a POST. */
export interface Loaded {
  target: ParsedUrl;
  body: Buffer | undefined;
}

/** A whole reply, with any status. */
export interface LoadedReply {
  ok: true;
  /** Where the redirects ended. */
  url: string;
  status: number;
  statusText: string;
  /** Without those that describe the coding and the length of the body as it was sent. */
  headers: HeaderList;
  /** Decoded. Other pages may hold the same buffer, so it must not be changed. */
  body: Buffer;
  /** Whether it was another page's request, or an earlier one, that fetched the body. */
  isCached: boolean;
}

export interface LoadRefusal {
  ok: false;
  /**
   * A reason as in records, such as `robots`, `blocked`, `excluded`, `address`, `too-large` or `timeout`.
   * `interrupted` means that the request was withdrawn, or that the worker stops or has lost its lease or its store.
   */
  reason: string;
  detail: string;
  /** Whether a later try may succeed. */
  isPassing: boolean;
}

export type LoadResult = LoadedReply | LoadRefusal;

/** Makes a visit's further requests. Any number may be asked for at once: each host still gets one at a time. */
export interface Loader {
  load(request: LoadRequest): Promise<LoadResult>;
  /**
   * For how long so far some request has been held back while none was being answered: by a delay, a pause, robots.txt
   * or another worker. It grows during such a wait, and a time limit for the page should leave it out.
   */
  readonly waitedMs: number;
  /** Aborts when the worker stops, or loses its lease or its store. Whatever the visit then returns, its URL stays queued. */
  readonly interrupted: AbortSignal;
}
