/** What a backup or a copy holds. */
export interface CopySummary {
  /** The new store, without a password. */
  to: string;
  urls: number;
  bodies: number;
  /** Files that `archive` had moved elsewhere, and that were not copied. Both stores refer to them. */
  archivedFiles: number;
}

export interface CopyOptions {
  /** A schema that is empty or missing, or holds an unfinished copy of this crawl. The default is `treadlight`. */
  schema?: string;
  /** `db` (the default), `s3://bucket/prefix` or a folder. */
  blobs?: string;
}
