// What a worker and its driver say to each other. The driver is the child process that runs Playwright and the browser.
import type { LoadNote } from '../../../core/record.ts';
import type { ResponseHead } from '../../../core/response.ts';

/** A reply whose body is decoded, and whose headers no longer name a coding or a length. */
export interface Reply extends ResponseHead {
  body: Buffer;
}

/** One page to render. */
export interface PageJob {
  url: string;
  /** The page as it came. The browser never asks for it. */
  reply: Reply;
  charset: string;
  /** What scripts read in `navigator.userAgent`. */
  userAgent: string;
  /** The largest document to hand back. */
  maxBytes: number;
  waitFor: string | null;
  click: string | null;
}

/** What a page asks for. With a body it is a POST, and otherwise a GET. */
export interface PageRequest {
  url: string;
  kind: 'script' | 'style' | 'data' | 'frame';
  headers: [string, string][];
  body?: Buffer;
}

export type PageEnding =
  | { type: 'document'; html: string }
  | { type: 'redirect'; url: string }
  | { type: 'failed'; detail: string }
  /** Unlike a failure, this may be another page's doing. */
  | { type: 'crashed' };

export type RenderedPage = PageEnding & {
  /** The requests that were never passed on. */
  refused: LoadNote[];
  /** Each limit that the page reached, in words. */
  limits: string[];
};

export type ToDriver = { page: number } & (
  | { type: 'render'; job: PageJob }
  /** Null fails the request. */
  | { type: 'reply'; request: number; reply: Reply | null }
  /** Stop waiting, and take the document as it is. */
  | { type: 'finish' }
  | { type: 'close' }
);

export type FromDriver = { page: number } & (
  | { type: 'opened' }
  | { type: 'request'; id: number; request: PageRequest }
  | { type: 'done'; result: RenderedPage }
  | { type: 'no-browser'; cause: string }
);

export const CRASHED: RenderedPage = { type: 'crashed', refused: [], limits: [] };
