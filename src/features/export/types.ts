import type { Writable } from 'node:stream';
import type { Purpose } from '../../core/purposes.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { RecordFilter, RowSteps } from '../../store/read/selection.ts';
import type { ExtraOptions } from './extras.ts';

/** A feature that gives a format adds its name to this interface. */
export interface ExportFormatNames
  extends Record<'jsonl' | 'csv' | 'parquet' | 'warc' | 'markdown' | 'sitemap', true> {}

export interface ExportOptions extends RecordFilter, ExtraOptions {
  /** By default the extension of `out` decides, and otherwise it is `jsonl`. One that promises another format is refused. */
  format?: Exporter['name'];
  /** A file, an `s3://` URL, or a stream, which is left open. For Markdown and media, a folder or a prefix in S3. */
  out: string | Writable;
  /** Write numbered files of at most this size, such as `1GB`. */
  splitSize?: string | number;
  /** A CSS selector. Each match gives a record, whose `field`s and `with` are read inside it. */
  each?: string;
  /** The columns to write, in order: a record's members, extras, the names of fields, and paths such as `data.price`. */
  columns?: string | readonly string[];
  /** For chunks: the most characters in one. By default 2,000. */
  chunkSize?: number | string;
  /** For Markdown and a mirror: remove the files that an earlier export wrote for pages now gone. */
  prune?: boolean;
  /** Leave out the pages whose site refuses this use. */
  purpose?: Purpose;
  signal?: AbortSignal;
}

export interface ExportSummary {
  format: Exporter['name'];
  records: number;
  /** The files written, a WARC index included; for Markdown and media, the folder. */
  files: string[];
  /** Whether the reader closed the pipe before the end. */
  cutShort: boolean;
  /** With a purpose: the pages that were left out. */
  optedOut?: number;
  /** For Markdown: files written, left as they were, and pruned. */
  markdown?: { written: number; unchanged: number; pruned: number };
  /** The same for a mirror. */
  mirror?: { written: number; unchanged: number; pruned: number };
}

/** What a format is given. `selectionOf` applies its `RowSteps`. */
export type ExportRequest = ExportOptions & RowSteps;

export type Written = Omit<ExportSummary, 'format'>;

/** One export format. Every command loads those of a feature, so `write` imports what it needs when it is called. */
export interface Exporter {
  name: keyof ExportFormatNames & string;
  /** A `binary` format is not written to a terminal, and a `folder` needs `out` to be a path. */
  output: 'text' | 'binary' | 'folder';
  /** The file names that choose it when no format is given. */
  extension?: RegExp;
  /** What a download of it is called, if not `pages.` and its name. */
  fileName?: string;
  /** Which of these options it takes. The others are refused. `content` stands for every option of Markdown. */
  takes: readonly ('with' | 'field' | 'content' | 'prune' | 'splitSize' | 'each' | 'columns' | 'chunkSize')[];
  /** It checks its options first, and then opens the output with `destinationOf` or `writeFolder`. */
  write(context: CrawlContext, options: ExportRequest): Promise<Written>;
}

declare module '../../feature-support/context.ts' {
  interface Contributions {
    /** They follow the built-in formats, in the help too. */
    exportFormats?: readonly Exporter[];
  }
}
