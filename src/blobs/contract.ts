import type { Readable } from 'node:stream';
import type { RawResponse, ResponseHead } from '../core/response.ts';

/** Where one record lies: a gzip member of `length` bytes. */
export interface BlobLocation {
  file: string;
  offset: number;
  length: number;
}

export interface BodyRecord {
  url: string;
  fetchedAt: number;
  address: string | null;
  /** SHA-256 of the decoded body, in hex. */
  hash: string;
  head: ResponseHead;
  /** Whether the reply broke off. A body over the size limit is never stored. */
  truncated: boolean;
  /** In memory (`coded` says that `bytes` have the content coding that `head` names), or a spooled file with none. */
  body: { bytes: Buffer; coded: boolean } | { path: string; size: number };
}

/** A stored reply. `warcHeader` is the text of its record's named fields. */
export interface StoredResponse extends RawResponse {
  warcHeader: string;
}

export interface StreamedResponse {
  warcHeader: string;
  head: ResponseHead;
  body: Readable;
}

export interface VersionSweep {
  /** Whether the store still refers to this file, so that its old version may be the only copy. */
  isNeeded(file: string): Promise<boolean>;
  /** Only count. */
  dryRun: boolean;
}

export interface OldVersions {
  destroyed: number;
  /** Why some remain, or may. */
  problem: { message: string; isCertain: boolean } | null;
}

export interface Appended {
  /** One for each record, in order. */
  locations: BlobLocation[];
  /** The durable length of each file touched. */
  files: { name: string; length: number }[];
}

export interface BlobWriter {
  /**
   * The records are durable when this resolves. After a failure it may be called again with the same records,
   * and no partial record is left in the middle of a file.
   */
  append(records: readonly BodyRecord[]): Promise<Appended>;
  /** Like `append`, for records that are already stored. They are copied byte for byte, in bounded memory. */
  copy(source: BlobStore, locations: readonly BlobLocation[]): Promise<Appended>;
  close(): Promise<void>;
}

/**
 * Where bodies are stored. Failures are `TreadlightError`s: `storage-full`, `store-unusable` (someone must act),
 * `store-unavailable` (worth retrying) and `body-unreadable`.
 */
export interface BlobStore {
  /** How long a worker should gather results for one append. */
  readonly commitIntervalMs: number;
  /** Does no I/O. The writer's files are named `OWNER-….warc.gz`. */
  openWriter(owner: string, options?: { storageClass?: string | null }): BlobWriter;
  /** The stored headers describe the stored bytes, which may still have a content coding. */
  read(location: BlobLocation): Promise<StoredResponse>;
  /** The gzip member as stored. */
  readRecordBytes(location: BlobLocation): Promise<Readable>;
  /** Like `read`, with the body as a stream. Read it to its end or destroy it. */
  openBody(location: BlobLocation): Promise<StreamedResponse>;
  /** The files whose names start with `prefix`. */
  list(prefix?: string): AsyncIterable<{ name: string; length: number; modifiedAt: number }>;
  /** Drops an uncommitted tail, and never lengthens. Length 0 removes the file. A missing file is fine. */
  truncate(file: string, length: number): Promise<void>;
  /**
   * Destroys runs of whole records, even in a file that is being appended to, and resolves to the bytes that this freed.
   * Where it is missing, a file is never appended to.
   */
  erase?(ranges: readonly BlobLocation[]): Promise<number>;
  /** Whether `erase` frees space. Otherwise a file shrinks only by copying what is to stay. */
  readonly erasingFrees?: boolean;
  /** A missing file is fine. */
  remove(file: string): Promise<void>;
  /** Destroys what is left of removed files. Where it is missing, nothing ever is. */
  destroyOldVersions?(sweep: VersionSweep): Promise<OldVersions>;
  close(): Promise<void>;
}
