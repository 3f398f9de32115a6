// Types only: how the result of `extract` reaches `page.data`.
import type { Json, Page } from '../core/record.ts';
import type { Crawl } from '../feature-support/crawl.ts';
import type { RunOptions } from '../features/crawl/feature.ts';
import type { FeedChange, FeedOptions } from '../features/feed/feature.ts';
import type { VersionChoice } from '../features/history/feature.ts';
import type { RecordFilter } from '../features/inspect/feature.ts';

/** What is left of a value after `JSON.stringify` and `JSON.parse`. */
type AsJson<T> = unknown extends T
  ? Json
  : T extends Json | undefined
    ? T
    : T extends { toJSON(): infer Result }
      ? Result
      : { [Key in keyof T]: AsJson<T[Key]> };

type NothingAsNull<T> = T extends void ? null : T;

export type DataOf<Result> = AsJson<NothingAsNull<Awaited<Result>>>;

/** `data` is still `Json` as well, so code that treats it as any JSON compiles too. */
type With<Record, Data> = Record & { data: Data };

/** A crawl whose `extract` hook returns `Data`. A page that has no content has null instead. */
export interface CrawlWith<Data> extends Crawl {
  run(options?: RunOptions & { all?: false }): AsyncGenerator<With<Page, Data>, void>;
  run(options?: RunOptions): AsyncGenerator<With<Page, Data | null>, void>;
  records(filter?: RecordFilter & { all?: false; outcome?: never }): AsyncGenerator<With<Page, Data>, void>;
  records(filter?: RecordFilter): AsyncGenerator<With<Page, Data | null>, void>;
  page(url: string): Promise<With<Page, Data | null> | null>;
  pageAt(url: string, at: VersionChoice): Promise<With<Page, Data | null> & { version: number }>;
  feed(options?: FeedOptions): AsyncGenerator<With<FeedChange, Data | null>, void>;
}
