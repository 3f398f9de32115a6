import type { Readable } from 'node:stream';
import type { MediaQueue } from '../inspect/index.ts';
import type { MediaFilter, MediaItem } from './item.ts';

export type { MediaRendition, MediaUse } from './item.ts';
export type { MediaFilter, MediaItem };

export interface MediaList {
  items: MediaItem[];
  /** The `cursor` of the next page, or null after the last. */
  next: string | null;
}

export interface MediaBody {
  /** Taken from the bytes. An SVG can hold scripts. */
  type: string;
  size: number;
  /** Read it to its end or destroy it. */
  body: Readable;
}

/** The part of a crawl that reads its media. None of it creates a store. */
export interface MediaApi {
  /** Streams the media URLs that have a file, grouped by host. */
  media(filter?: MediaFilter): AsyncGenerator<MediaItem, void>;
  /** One page of the same list. `limit` is 100 by default, and at most 1,000. */
  listMedia(options?: MediaFilter & { cursor?: string; limit?: number }): Promise<MediaList>;
  /** The file with this `contentHash`, or its rendition of this name. Throws `not-found` if there is none. */
  openMedia(contentHash: string, rendition?: string): Promise<MediaBody>;
  /** How far processing is behind. Its time grows only with the files that are not done. */
  mediaQueue(): Promise<MediaQueue>;
}
