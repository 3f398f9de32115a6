import { mediaTypeOf } from '../core/content-type.ts';
import { TreadlightError } from '../core/errors.ts';
import type { CrawlRecord, Page } from '../core/record.ts';
import { decodeText } from '../parse/charset.ts';
import { readerFor } from '../parse/document-readers.ts';
import { type BodySource, decodedBody, readResponse } from '../store/read/bodies.ts';
import type { CrawlContext } from './context.ts';

export async function bodySourceOf(context: CrawlContext): Promise<BodySource> {
  return { sql: await context.database(), blobs: (tier) => context.blobs(tier), notify: context.notify };
}

/** The methods read the body each time they are called. They are not enumerable, so a page prints as its record. */
export function pageOf(context: CrawlContext, record: CrawlRecord): Page {
  const charset = record.charset ?? 'utf-8';
  const body = async (): Promise<Buffer> => {
    if (record.contentHash) return decodedBody(await readResponse(await bodySourceOf(context), record.contentHash));
    throw new TreadlightError('not-found', `${record.url} has no stored body. Check hasContent first.`);
  };
  const html = async (): Promise<string> => decodeText(await body(), charset);
  const text = async (): Promise<string> => {
    const bytes = await body();
    return readerFor(mediaTypeOf(record.contentType), bytes)?.text({ bytes, charset }) ?? '';
  };
  return Object.defineProperties(
    { ...record },
    { body: { value: body }, html: { value: html }, text: { value: text } },
  ) as Page;
}
