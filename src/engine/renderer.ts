import type { LoadNote } from '../core/record.ts';
import type { ResponseHead } from '../core/response.ts';
import type { ParsedDocument } from '../parse/read-page.ts';
import type { VisitContext } from './handler.ts';

/** An HTML page as it came: from the request just made, or from the store after a 304. */
export interface PageSource {
  /** With its route, if it has one. */
  url: string;
  /** Without the headers that describe the coding and the length of the body as it was sent. */
  head: ResponseHead;
  /** Decoded, in `charset`. It is valid until `render` resolves. */
  body: Buffer;
  charset: string;
  /** Whether its URL ends in a route. */
  isRoute: boolean;
  /** Whether its current version was rendered. Return `retry` rather than replace that with an empty document. */
  wasRendered: boolean;
  /** Whether `retry` would give the page up. */
  isLastTry: boolean;
}

export type RenderResult = { loads?: readonly LoadNote[] } & (
  | /** It becomes the page's content. */ { type: 'document'; html: string }
  | /** The page leads on to this absolute URL. */ { type: 'redirect'; url: string }
  /** The page gets the reason `unrendered`. It keeps a rendered version if it has one, or else is stored as it came. */
  | { type: 'unrendered'; detail: string }
  /** The page is tried again as after a failed request, and ends as for `unrendered` when its retries are used up. */
  | { type: 'retry'; detail: string }
);

/** Replaces an HTML page's document before it is read. The reply as it came is stored beside the result. */
export interface Renderer {
  /** `parsed` is what the page says unrendered, and is valid only during this call. */
  wants(source: PageSource, parsed: ParsedDocument): boolean;
  /**
   * It gets what the page needs from `visit.loader`. If it throws, the run ends.
   * Null in a worker that cannot render, which leaves the host of a wanted page to the workers that can.
   */
  render: ((visit: VisitContext, source: PageSource) => Promise<RenderResult>) | null;
  /** How many pages of one host may be in `render` at once. The default is 1. */
  pagesPerHost?: number;
  /** Whether a link whose fragment starts with `#/` or `#!` leads to a page of its own. */
  followsRoutes?: boolean;
}
