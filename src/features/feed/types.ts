import type { Purpose } from '../../core/purposes.ts';
import type { Page } from '../../core/record.ts';
import type { Chunk, ChunkOptions } from '../documents/index.ts';
import type { Extra, ExtraOptions, Extras } from '../export/index.ts';
import type { ChangeRecord } from './change-records.ts';

/** A record as it was when it changed, with what `with` asked for. */
export type Change = ChangeRecord & Extras & ChunkChanges;

/** What `with: 'chunks'` adds. */
export interface ChunkChanges {
  /** All that the page now has: none if it was removed or is a duplicate. Null if its body is out of reach. */
  chunks?: Chunk[] | null;
  /** Those that it no longer has. Null if its earlier version is no longer there to compare with. */
  removedChunkIds?: string[] | null;
}

export interface ChangeExtraOptions extends Omit<ExtraOptions, 'with'>, ChunkOptions {
  /** What to add to each change from its stored body. */
  with?: Extra | 'chunks' | readonly (Extra | 'chunks')[];
  /** @internal Has Markdown and chunks made in the page process, until it aborts. */
  pageProcessSignal?: AbortSignal;
}

/** Its methods are not enumerable, so it prints as its fields. */
export interface FeedChange extends Change, Pick<Page, 'body'> {
  /** Acknowledges this change and all before it. Without a consumer it does nothing. */
  ack(): Promise<void>;
}

export interface FeedOptions extends ChangeExtraOptions {
  /** The name under which the store keeps what was acknowledged. Without one, nothing is kept. */
  consumer?: string;
  /** Start after this cursor, wherever the consumer stopped. */
  after?: number | string;
  /** Leave out the pages whose site refuses this use. One that comes to refuse it is given as removed. */
  purpose?: Purpose;
  /** Wait for more changes, and through outages, until `signal` aborts or the crawl is closed. */
  follow?: boolean;
  /** Called when every change so far has been yielded: the time to flush a partial batch. */
  onCaughtUp?(): void | Promise<void>;
  /** Ends the loop, without an error. */
  signal?: AbortSignal;
}

export interface ChangesOptions extends ChangeExtraOptions {
  /** As for `feed`. */
  purpose?: Purpose;
  /** By default 0, the start. */
  after?: number | string;
  /** From 1 to 10,000. By default 100. */
  limit?: number | string;
}

export interface ChangePage {
  changes: Change[];
  /** The `after` of the next page. */
  cursor: number;
  /** Whether the next page has anything yet. */
  more: boolean;
}

export interface RelayOptions extends Omit<FeedOptions, 'onCaughtUp'> {
  /** A `redis://` or `rediss://` URL. */
  to: string;
  /** The stream's key. By default `treadlight:feed`. */
  stream?: string;
}

/** The part of a crawl that tells what was added, changed and removed. */
export interface FeedApi {
  /** What a consumer has not acknowledged: each change at least once, and in order for each URL. */
  feed(options?: FeedOptions): AsyncGenerator<FeedChange, void>;
  /** One page of the feed, for a reader that keeps its own cursor. */
  changes(options?: ChangesOptions): Promise<ChangePage>;
  /** Sets the last change that a consumer has had: 0 to read all again, `latest` to skip all. Resolves to the cursor. */
  seekFeed(consumer: string, cursor: number | string): Promise<number>;
  /** Adds the feed to a Redis Stream, and acknowledges what Redis took. */
  relayFeed(options: RelayOptions): Promise<{ relayed: number; stream: string; consumer: string }>;
}
