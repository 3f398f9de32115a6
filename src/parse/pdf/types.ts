import type { ReadProblem } from '../read-page.ts';

/** After `readingMs`, no further page is read. */
export interface Job {
  file: Buffer;
  readingMs: number;
}

/** A PDF as HTML: the start of a document, with the title and other metadata, and then the blocks of each page. */
export interface Conversion {
  head: string;
  pages: string[];
  problem: ReadProblem | null;
}

/** A piece of text in one font. Coordinates are in points, from the top left of the page as the text is read. */
export interface Span {
  text: string;
  left: number;
  right: number;
  baseline: number;
  size: number;
  font: string;
  /** How many quarter turns its direction is from that of the page. */
  turns: number;
  isRightToLeft: boolean;
  isMonospace: boolean;
  href: string | null;
}

/** The spans on one baseline, from left to right. It has the baseline, size and font of most of its text. */
export interface Line extends Pick<Span, 'text' | 'left' | 'right' | 'baseline' | 'size' | 'font' | 'turns'> {
  spans: Span[];
  /** The share of its characters that are in a monospace font. */
  monospace: number;
  /** Set if it is a heading, or a part of one. */
  heading?: Heading;
}

/** The lines of one heading share this object. */
export interface Heading {
  level: number;
}

export interface TextPage {
  height: number;
  /** In the order in which the file draws them. */
  spans: Span[];
  /** The targets of its links, as they are written. */
  links: string[];
}

/** An entry of the outline. `page` counts from 0. */
export interface Bookmark {
  title: string;
  level: number;
  page: number;
}

/** The style of a document's running text. `leading` is the distance between its baselines, in font sizes. */
export interface BodyStyle {
  size: number;
  font: string;
  leading: number;
}

export type Block =
  | { kind: 'paragraph' | 'item' | 'code'; lines: Line[] }
  | { kind: 'heading'; lines: Line[]; level: number }
  /** Each cell of a row has its lines. */
  | { kind: 'table'; rows: Line[][][] };
