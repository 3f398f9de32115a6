// Which of a page's requests are passed on to the crawl, where its own rules then apply.
import { domainOf } from '../../../url/host.ts';
import type { PageRequest } from './protocol.ts';

const MAX_REQUESTS = 300;
const MAX_DATA_REQUESTS = 100;
const MAX_POST_BYTES = 2 ** 20;
/** For a request's URL and headers, which the worker holds until its host's turn comes. */
const MAX_HEAD_BYTES = 2 ** 16;
/** A page that asks one endpoint in more rounds than this, or for the very same thing more often, is polling. */
const MAX_ROUNDS = 10;
const MAX_REPEATS = 3;
/** Requests that are closer together than this were made in one go. */
const ROUND_GAP_MS = 25;

const KINDS: Record<string, PageRequest['kind']> = {
  Script: 'script',
  Stylesheet: 'style',
  XHR: 'data',
  Fetch: 'data',
  Document: 'frame',
};
const PREFETCH_HEADER = /^(?:(?:sec-)?purpose|next-router-(?:segment-)?prefetch)$/i;

export interface Asked {
  url: string;
  method: string;
  /** Chromium's name for what it is for. */
  type: string;
  headers: Record<string, string>;
  /** Null if it is a stream or a file, which the browser does not hand over. */
  body: Buffer | null;
}

export interface Refusal {
  refused: 'not-needed' | 'bad-url' | 'too-large' | 'method' | 'request-limit' | 'polling';
  detail: string;
}

/** What may share a tab's storage, and be posted to. */
export const siteOf = (url: string): string => domainOf(new URL(url).hostname);

/** For one page. */
export class RequestRules {
  readonly #site: string;
  readonly #rounds = new Map<string, { count: number; lastAt: number }>();
  readonly #repeats = new Map<string, number>();
  #requests = 0;
  #dataRequests = 0;

  constructor(pageUrl: string) {
    this.#site = siteOf(pageUrl);
  }

  /** After a scroll or a click, asking the same endpoint again is no polling. */
  forgetRounds(): void {
    this.#rounds.clear();
    this.#repeats.clear();
  }

  decide(asked: Asked, now: number): PageRequest | Refusal {
    const { url, method, type, body } = asked;
    const headers = Object.entries(asked.headers);
    const kind = KINDS[type];
    if (!kind || headers.some(([name]) => PREFETCH_HEADER.test(name))) {
      return { refused: 'not-needed', detail: `${kind ? 'prefetch' : type.toLowerCase()} requests are not sent` };
    }
    // Chromium accepts host names that the URL standard does not.
    if (!URL.canParse(url)) return { refused: 'bad-url', detail: 'it is no valid URL' };
    if (headers.reduce((sum, [name, value]) => sum + name.length + value.length, url.length) > MAX_HEAD_BYTES) {
      return { refused: 'too-large', detail: 'its URL and headers have over 64 KB' };
    }
    const isOwnSite = siteOf(url) === this.#site;
    if (kind === 'frame' && !isOwnSite) return { refused: 'not-needed', detail: 'it is a frame from another site' };
    if (method !== 'GET') {
      if (method !== 'POST' || kind !== 'data') return { refused: 'method', detail: `${method} is not sent` };
      if (!isOwnSite) return { refused: 'method', detail: 'a page may POST only to its own site' };
      if (!body || body.length > MAX_POST_BYTES) return { refused: 'method', detail: 'uploads are not sent' };
    }
    if (this.#requests >= MAX_REQUESTS || (kind === 'data' && this.#dataRequests >= MAX_DATA_REQUESTS)) {
      const detail = `a page may make ${MAX_REQUESTS} requests, ${MAX_DATA_REQUESTS} of them for data`;
      return { refused: 'request-limit', detail };
    }
    if (kind === 'data' && this.#isPolling(asked, now)) {
      return { refused: 'polling', detail: 'the page keeps asking for it' };
    }
    this.#requests++;
    if (kind === 'data') this.#dataRequests++;
    return { url, kind, headers, ...(method === 'POST' && body && { body }) };
  }

  #isPolling({ url, body }: Asked, now: number): boolean {
    const endpoint = url.split('?')[0] as string;
    const exact = `${url} ${body?.toString('latin1')}`;
    const last = this.#rounds.get(endpoint);
    const isNewRound = !last || now - last.lastAt > ROUND_GAP_MS;
    const count = (last?.count ?? 0) + Number(isNewRound);
    const repeats = (this.#repeats.get(exact) ?? 0) + Number(isNewRound);
    if (count > MAX_ROUNDS || repeats > MAX_REPEATS) return true;
    this.#rounds.set(endpoint, { count, lastAt: now });
    this.#repeats.set(exact, repeats);
    return false;
  }
}
