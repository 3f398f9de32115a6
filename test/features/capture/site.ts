import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { page, redirect, startSite } from '../../support/site.ts';

/** An answer with an ETag, which is 304 to a request that has it. */
export const file =
  (type, body, headers = {}) =>
  (request) => {
    const etag = `"${createHash('md5').update(body).digest('hex')}"`;
    if (request.headers['if-none-match'] === etag) return { status: 304, headers: { etag } };
    return { headers: { 'content-type': type, etag, ...headers }, body };
  };

export const html = (body, headers) => file('text/html', body, headers);
export const css = (body) => file('text/css', body);
/** Bytes that no reader takes for text. */
export const png = (name) => file('image/png', Buffer.from(`\x89PNG\r\n\x1a\n\0\0${name}`, 'latin1'));

/** A site, and the other host that has its font. */
export async function startArchivedSite() {
  const shared = {
    '/robots.txt': file('text/plain', 'User-agent: *\nDisallow: /private'),
    '/font.css': css('@font-face{src:url(moved.woff)}'),
    '/moved.woff': redirect('/font.woff'),
    '/font.woff': file('font/woff', 'wOFF font'),
    '/private.js': file('text/javascript', 'secret()'),
  };
  const cdn = await startSite(shared, { host: 2 });
  const twin = page('Twin');
  const pages = {
    '/robots.txt': file('text/plain', 'User-agent: *\nAllow: /'),
    '/': html(
      `${page('Home', '/old', '/missing', '/twin-a', '/twin-b', '/hidden', '/download.bin')}
      <link rel=stylesheet href=/site.css><script src=/app.js></script><script src=${cdn.url('/private.js')}></script>
      <img src=/small.png srcset="/large.png 2x"><img src=/excluded.png><iframe src=/frame></iframe>`,
    ),
    '/site.css': css(`@import "${cdn.url('/font.css')}"; body{background:url(back.png)}`),
    '/app.js': file('text/javascript', gzipSync('run()'), { 'content-encoding': 'gzip' }),
    ...Object.fromEntries(['small', 'large', 'back', 'excluded'].map((name) => [`/${name}.png`, png(name)])),
    '/frame': html(page('Frame')),
    '/old': { ...redirect('/new'), body: 'It has moved.' },
    '/new': html(`${page('New')}<link rel=stylesheet href=/site.css>`),
    '/missing': { status: 404, body: 'No such page.' },
    '/twin-a': html(twin, { 'x-twin': 'a' }),
    '/twin-b': html(twin, { 'x-twin': 'b' }),
    '/hidden': html(`<meta name=robots content=noindex>${page('Hidden')}`),
    '/download.bin': file('application/zip', Buffer.from('PK\x03\x04 archive')),
  };
  return { site: await startSite(pages), pages, cdn, shared };
}

export const KEEP = { keepAssets: true, exclude: '/excluded.png' };
