import type { Writable } from 'node:stream';
import type { Clock } from '../core/clock.ts';
import type { RawResponse, ResponseHead } from '../core/response.ts';
import type { Variables } from './proxies/proxy-choice.ts';
import type { ProxyServer } from './proxies/proxy-server.ts';

/** By its ALPN name. */
export type Protocol = 'http/1.1' | 'h2';

/** The network as the crawler sees it. One call sends at most one request: it never retries and follows no redirect. */
export interface Transport {
  /** Never rejects. */
  fetch(request: FetchRequest): Promise<FetchResult>;
  /** The address that `fetch` would try first, or null if there is none that it may use. */
  addressOf(hostname: string): Promise<string | null>;
  readonly hasProxies: boolean;
  /** The proxy that `fetch` would use. */
  proxyFor(url: string): ProxyServer | null;
  /** Whether a proxy would read the request, and so might answer it itself. */
  isSeenByProxy(url: string): boolean;
  /** Why the proxy cannot be reached, or null if it can. It sends no request, and never rejects. */
  checkProxy(proxy: ProxyServer): Promise<string | null>;
  /** Aborts what is in flight, and closes every connection. */
  close(): Promise<void>;
}

export interface TransportOptions {
  /** CIDR ranges, single addresses or `loopback`: what may be fetched besides public addresses. */
  allowNet: readonly string[];
  userAgent: string;
  /** For one whole request, from DNS to the last byte. */
  timeoutMs: number;
  /** `auto` offers HTTP/2 to each https origin. */
  http: '1.1' | 'auto';
  /** `scheme://user:password@host:port`, for an HTTP or SOCKS5 proxy. */
  proxy: string | null;
  /** Where to read `HTTPS_PROXY`, `NO_PROXY` and the like, if they are to count. */
  proxyVariables?: Variables | undefined;
  /** PEM certificates that are trusted besides the default ones. */
  ca: string | null;
  /** Past this many buffered body bytes, only the oldest download goes on. */
  maxBytesInFlight: number;
  isBlocked?: (address: string) => boolean;
  clock: Clock;
  dnsServers?: string[];
}

/**
 * What to do with a body. A `sink` gets the wire bytes instead of a buffer, and is never ended.
 * Of a body that is too large, it gets the first `maxBytes`. With `keepStart`, such a body is truncated there, not refused.
 * A body that fits in `into` is put there, and not in a new buffer.
 */
export type BodyPlan =
  { skip: true } | { maxBytes: number; sink?: Writable; keepStart?: true; into?: Buffer | undefined };

export interface FetchRequest {
  /** Absolute, WHATWG-serialised, without a fragment. Path and query are sent as written. */
  url: string;
  /** These replace defaults of the same name. One that cannot be sent safely is left out. */
  headers?: readonly (readonly [string, string])[];
  /** Sent by POST. Without it the request is a GET. */
  body?: Buffer | undefined;
  plan(head: ResponseHead): BodyPlan;
  signal?: AbortSignal;
  /** Asked once connected, just before the request is written. */
  maySend?(): boolean;
}

export type FailureKind =
  /** The guard refused; the detail is the address. */
  | 'address'
  /** The blocklist refused; the detail is the address. */
  | 'blocked'
  /** No such name. */
  | 'dns'
  | 'dns-unavailable'
  | 'connect'
  /** A bad certificate, or no TLS at all. */
  | 'tls'
  /** The handshake broke off in a way that a retry may get past. */
  | 'tls-alert'
  /** No connection to our own proxy. */
  | 'proxy-away'
  /** A 407, or a refused SOCKS login. Unless the request was `sent`, it is certainly the proxy's. */
  | 'proxy-login'
  /** The proxy answered with an error of its own, in place of the site. */
  | 'proxy'
  | 'timeout'
  | 'reset'
  | 'too-large'
  | 'malformed'
  /** A reused connection died, or gave leftover bytes, before any reply. */
  | 'stale-connection'
  /** HTTP/2 failed where another try, or HTTP/1.1, may not. An origin gives only a few of these. */
  | 'http2'
  | 'aborted'
  /** Our fault and not the site's, such as too few descriptors or ports. */
  | 'local';

export type FetchResult =
  | {
      ok: true;
      protocol: Protocol;
      /** The request as sent, in the form of HTTP/1.1 and one character a byte, without its body or the proxy's credentials. */
      requestHead: string;
      /** `wire` is empty when the body was skipped or went to a sink. */
      response: RawResponse;
      /** Body bytes received, without chunking. */
      bytes: number;
      skipped: boolean;
      truncated: boolean;
      /** Null behind a proxy. */
      address: string | null;
    }
  | {
      ok: false;
      kind: FailureKind;
      detail: string;
      /** Whether the request may have reached the server. */
      sent: boolean;
      /** Once there was a connection. */
      protocol?: Protocol | undefined;
      head: ResponseHead | null;
      bytes: number;
    };
