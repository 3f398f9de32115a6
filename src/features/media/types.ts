import type { Readable } from 'node:stream';
import type { MediaQueue } from '../inspect/index.ts';

export const MEDIA_KINDS = ['images', 'video', 'audio'] as const;
export const MEDIA_STATES = ['queued', 'processing', 'waiting', 'done', 'dead'] as const;

/** A file is `waiting` when the workers that took it had no ffmpeg. */
export type MediaState = (typeof MEDIA_STATES)[number];

export interface MediaUse {
  /** The page's URL. */
  url: string;
  alt: string | null;
  caption: string | null;
}

export interface MediaRendition {
  /** Such as `thumbnail-160.webp`, `poster.jpg` or `preview-360p.mp4`. */
  name: string;
  type: string;
  size: number;
  width: number;
  height: number;
  frameRate: number | null;
}

/** A media URL that has a file. Dimensions, duration and renditions come with processing. */
export interface MediaItem {
  url: string;
  host: string;
  kind: (typeof MEDIA_KINDS)[number];
  /** Taken from the bytes, as is the extension, which has no dot. */
  type: string;
  extension: string;
  size: number;
  /** SHA-256 of the file, in hex. */
  contentHash: string;
  /** The first URL that had the same bytes. */
  duplicateOf: string | null;
  fetchedAt: string | null;
  /** The first that any of its pages gives. */
  alt: string | null;
  caption: string | null;
  /** The pages that use it: all of them, or 1,000. */
  pages: MediaUse[];
  width: number | null;
  height: number | null;
  /** In seconds. */
  duration: number | null;
  frameRate: number | null;
  state: MediaState;
  /** Why it is waiting or dead: a word, and a sentence. */
  reason: string | null;
  detail: string | null;
  /** Smallest first. */
  renditions: MediaRendition[];
}

export interface MediaFilter {
  /** The host names of the files, not of the pages that use them. */
  host?: string | readonly string[];
  kind?: MediaItem['kind'] | readonly MediaItem['kind'][];
  state?: MediaState | readonly MediaState[];
  /** One URL for each distinct file. */
  unique?: boolean;
}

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
  /** Null for a URL that has no media file. */
  mediaItem(url: string): Promise<MediaItem | null>;
  /** The file with this `contentHash`, or its rendition of this name. Throws `not-found` if there is none. */
  openMedia(contentHash: string, rendition?: string): Promise<MediaBody>;
  /** How far processing is behind. Its time grows only with the files that are not done. */
  mediaQueue(): Promise<MediaQueue>;
}
