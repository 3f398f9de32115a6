import { mediaTypeOf } from '../../core/content-type.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { readerFor } from '../../parse/document-readers.ts';
import type { MarkdownOptions } from '../../parse/markdown/markdown.ts';

type Job = Pick<CrawlRecord, 'url' | 'contentType' | 'charset'> & { bytes: Buffer; options: MarkdownOptions };

/** Runs in the page process. */
export const run = async ({ url, contentType, charset, bytes, options }: Job): Promise<string> =>
  readerFor(mediaTypeOf(contentType), bytes)?.markdown({ bytes, charset: charset ?? 'utf-8' }, url, options) ?? '';
