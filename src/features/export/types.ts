import type { Writable } from 'node:stream';
import type { RecordFilter } from '../../store/read/selection.ts';
import type { ExtraOptions } from './extras.ts';

export const EXPORT_FORMATS = ['jsonl', 'csv', 'parquet', 'warc', 'markdown', 'media'] as const;

export type ExportFormat = (typeof EXPORT_FORMATS)[number];

export interface ExportOptions extends RecordFilter, ExtraOptions {
  /** By default the extension of `out` decides, and otherwise it is `jsonl`. One that promises another format is refused. */
  format?: ExportFormat;
  /** A file, an `s3://` URL, or a stream, which is left open. For Markdown and media, a folder or a prefix in S3. */
  out: string | Writable;
  /** Write numbered files of at most this size, such as `1GB`. */
  splitSize?: string | number;
  /** For Markdown: remove the files that an earlier export wrote for pages now gone. */
  prune?: boolean;
  signal?: AbortSignal;
}

export interface ExportSummary {
  format: ExportFormat;
  records: number;
  /** The files written, a WARC index included; for Markdown and media, the folder. */
  files: string[];
  /** Whether the reader closed the pipe before the end. */
  cutShort: boolean;
  /** For Markdown: files written, left as they were, and pruned. */
  markdown?: { written: number; unchanged: number; pruned: number };
}

export interface ExportApi {
  /** Streams records in bounded memory. A file appears only once it is whole. */
  export(options: ExportOptions): Promise<ExportSummary>;
}
