import type { Measures } from '../tables/queue.ts';
import type { MediaRendition } from '../types.ts';

/** A file made from a piece of media. Its `name` in the output folder depends only on its role. */
export type Rendition = Omit<MediaRendition, 'size'> & { path: string };

export interface Rendered {
  /** As shown: turned upright, with square pixels. */
  measures: Measures;
  renditions: Rendition[];
}

/** In an image, or in one frame. */
export const MAX_PIXELS = 100_000_000;
/** For the process that decodes a file, whether ours or ffmpeg. */
export const MAX_MEMORY_MB = 600;
/** For all the work on one file. */
export const TIME_LIMITS_MS = { images: 60_000, video: 600_000, audio: 600_000 };

export type BadMediaReason = 'corrupt' | 'unsupported' | 'too-large' | 'timeout';

/** The file is at fault, not the machine: its job ends as a dead letter. */
export class BadMediaError extends Error {
  override readonly name = 'BadMediaError';
  readonly reason: BadMediaReason;

  constructor(reason: BadMediaReason, detail: string) {
    // Decoders quote the file, so their words are untrusted.
    super(
      detail
        .replace(/[\s\p{Cc}]+/gu, ' ')
        .trim()
        .slice(0, 300),
    );
    this.reason = reason;
  }
}
