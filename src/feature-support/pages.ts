import { TreadlightError } from '../core/errors.ts';
import type { CrawlRecord, Page } from '../core/record.ts';
import { headerObject } from '../core/response.ts';
import { contentOf } from '../parse/page-content.ts';
import { type BodySource, decodedBody, readResponse, withBody } from '../store/read/bodies.ts';
import type { CrawlContext } from './context.ts';

export async function bodySourceOf(context: CrawlContext): Promise<BodySource> {
  return { sql: await context.database(), blobs: (tier) => context.blobs(tier), notify: context.notify };
}

/** Its methods and `headers` read the store each time. They are not enumerable, so a page prints as its record. */
export function pageOf(context: CrawlContext, record: CrawlRecord): Page {
  function hash(): string {
    if (record.contentHash) return record.contentHash;
    throw new TreadlightError('not-found', `${record.url} has no stored body. Check hasContent first.`);
  }
  const body = async (): Promise<Buffer> => decodedBody(await readResponse(await bodySourceOf(context), hash()));
  async function headers(): Promise<Record<string, string>> {
    const opened = await withBody(await bodySourceOf(context), hash(), (store, location) => store.openBody(location));
    opened.body.destroy();
    return headerObject(opened.head.headers);
  }
  // A debugger or a logger may read the getter and never await it, which must not end the process.
  function get(): Promise<Record<string, string>> {
    const reading = headers();
    reading.catch(() => {});
    return reading;
  }
  const page = withHidden({ ...record }, contentOf(record, body, context.notify));
  return Object.defineProperty(page, 'headers', { get, configurable: true }) as Page;
}

/** Adds members that are not enumerable. */
export function withHidden<Fields extends object, Members extends object>(
  fields: Fields,
  members: Members,
): Fields & Members {
  for (const [name, value] of Object.entries(members)) Object.defineProperty(fields, name, { value });
  return fields as Fields & Members;
}
