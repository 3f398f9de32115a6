/** A part of a page's Markdown that is small enough to embed. */
export interface Chunk {
  /** 32 hex digits. The first 16 stand for the page's URL, and the rest for `markdown`. */
  id: string;
  /** The page's, with the anchor of the nearest heading that has one, or with `#page=N` for a PDF. */
  url: string;
  /** The page's. */
  title: string | null;
  /** Those that it stands under, from the outermost. */
  headings: string[];
  markdown: string;
}

export interface ChunkOptions {
  /** The most characters in a chunk's `markdown`. By default 2,000. */
  chunkSize?: number | string;
}
