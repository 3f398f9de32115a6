// A crawl with something for every view: sites with names and TLS, served behind a token.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import sharp from 'sharp';
import { certificateFor } from '../http/harness.ts';
import { onFinished } from '../support/lifetime.ts';
import { links, page, prose, startSite } from '../support/site.ts';
import { serve } from './served.ts';

export const NOTES = 60;
export const JAPANESE = '/日本語/案内';

export async function image(width, height, background) {
  const body = await sharp({ create: { width, height, channels: 3, background } })
    .png()
    .toBuffer();
  return { headers: { 'content-type': 'image/png' }, body };
}

const article = (title, text) => `<title>${title}</title><p>${text}</p><p>${prose(title)}</p>`;
const script = (body) => ({ headers: { 'content-type': 'text/javascript' }, body });

async function libraryPages() {
  const notes = Array.from({ length: NOTES }, (_, i) => [`/notes/${String(i).padStart(2, '0')}`, page(`Note ${i}`)]);
  const long = Array.from({ length: 300 }, (_, i) => `<p>${prose(`long ${i}`)}</p>`).join('');
  const pages = {
    ...Object.fromEntries(notes),
    '/fr': article('Sécurité', 'Langues disponibles : la sécurité du serveur'),
    [encodeURI(JAPANESE)]: article('案内', '秘密鍵とSSL暗号化について'),
    '/hi': article('Hindi', 'यह सुरक्षा के बारे में है'),
    '/long': `<title>Long</title>${long}<p>The very end.</p>`,
    '/guide': `<title>Guide</title><meta name=robots content=noai><main><h1>Tides</h1><p>The tide is <b>high</b> at noon.</p>
      <p>${prose('guide')}</p><img src=/logo.png alt="Wide logo"><img src=/icon.png alt="Small icon"></main>`,
    '/app': '<title>App</title><div id=app>Loading…</div><script src=/ads.js></script><script src=/app.js></script>',
    '/broken-1': 500,
    '/broken-2': 500,
    '/broken-3': 500,
  };
  return {
    ...pages,
    '/': page('Library') + links(...Object.keys(pages)),
    '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /ads' },
    '/app.js': script(`app.innerHTML = '<p>${prose('app')}'`),
    '/logo.png': await image(900, 100, 'navy'),
    '/icon.png': await image(16, 16, 'teal'),
  };
}

/** Every name under .localhost reaches the same pages. `url` takes a path, and a name other than docs.localhost. */
export async function libraryCrawl(store, options = {}) {
  const pages = await libraryPages();
  const site = await startSite(pages);
  const tls = certificateFor('DNS:docs.localhost,DNS:news.localhost');
  const front = createServer(tls, (socket) => {
    const upstream = connect(Number(new URL(site.origin).port), site.hostname).on('error', () => socket.destroy());
    socket.on('error', () => upstream.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onFinished(() => void front.close());
  const url = (path, name = 'docs') => new URL(`https://${name}.localhost:${front.address().port}${path}`).href;
  const caFile = join(store.folder, 'ca.pem');
  writeFileSync(caFile, tls.cert);
  const crawl = await store.crawl(url('/'), { caFile, media: 'images', retries: 0, ...options });
  return { pages, url, crawl, api: await serve(crawl) };
}
