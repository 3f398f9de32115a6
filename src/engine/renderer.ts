// What a `Renderer`, which handler.ts defines, is given and gives back.
import type { LoadNote } from '../core/record.ts';
import type { ResponseHead } from '../core/response.ts';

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
