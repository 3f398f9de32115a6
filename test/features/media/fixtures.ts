import { createHash } from 'node:crypto';
import sharp from 'sharp';
import { collect } from '../../support/crawl.ts';
import { page } from '../../support/site.ts';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

export const picture = (width, height, background = 'red') =>
  sharp({ create: { width, height, channels: 3, background } });

export const png = (background = 'red') => picture(40, 30, background).png().toBuffer();

export const file = (body, type = 'image/png', headers = {}) => ({
  body,
  headers: { 'content-type': type, ...headers },
});

export const pageWith = (title, html, ...targets) => page(title, ...targets) + html;

/** Answers 304 when it is asked whether the body has changed. */
export const tagged = (answer) => (request) => {
  const { body, headers = {} } = typeof answer === 'string' ? { body: answer } : answer;
  const etag = `"${sha256(body)}"`;
  return request.headers['if-none-match'] === etag ? 304 : { body, headers: { ...headers, etag } };
};

/** Every media item, by the path of its URL. */
export async function mediaOf(crawl) {
  return Object.fromEntries((await collect(crawl.media())).map((item) => [new URL(item.url).pathname, item]));
}

/** A new cycle from the seeds. */
export async function again(store, site, cycle, options = {}) {
  return store.crawl(site.url(), { cycle, ...options });
}
