// The index of a WACZ: sorted CDXJ in gzip members, and a short list of where each member starts, so that a replay tool
// loads only the part that it needs.
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { getSurt, postToGetUrl } from 'warcio/utils';
import { orNull } from '../../../core/errors.ts';
import { cdxjLine, digestOf, type Entry } from '../../export/index.ts';

export const INDEX_NAME = 'index.cdx.gz';

const compress = promisify(gzip);
const LINES_PER_BLOCK = 1024;
/** Of a POST's body, as a query. */
const MAX_QUERY_LENGTH = 4096;

/** The key comes from the code that ReplayWeb.page looks URLs up with. It makes a POST's body part of the query. */
export function indexLine({ capture, post }: Entry): string {
  if (!post) return cdxjLine(capture, getSurt(capture.url));
  const headers = new Map([['content-type', post.contentType]]);
  const request = { url: capture.url, method: 'POST', headers, postData: post.body, requestBody: '' };
  // It throws on a malformed body, for which a replay would make no key either.
  orNull(() => postToGetUrl(request, MAX_QUERY_LENGTH));
  return cdxjLine(capture, getSurt(request.url), { method: 'POST', requestBody: request.requestBody });
}

/** Gives the members, and adds a line for each to `blocks`. */
export async function* indexMembers(lines: AsyncIterable<string>, blocks: string[]): AsyncGenerator<Buffer> {
  let offset = 0;
  async function member(block: readonly string[]): Promise<Buffer> {
    const bytes = await compress(block.map((line) => `${line}\n`).join(''));
    const place = JSON.stringify({ offset, length: bytes.length, digest: digestOf([bytes]) });
    if (block[0] !== undefined) blocks.push(`${block[0].split(' ', 2).join(' ')} ${place}`);
    offset += bytes.length;
    return bytes;
  }
  blocks.push(`!meta 0 ${JSON.stringify({ format: 'cdxj-gzip-1.0', filename: INDEX_NAME })}`);
  const block: string[] = [];
  for await (const line of lines) if (block.push(line) === LINES_PER_BLOCK) yield await member(block.splice(0));
  if (block.length > 0 || offset === 0) yield await member(block);
}
