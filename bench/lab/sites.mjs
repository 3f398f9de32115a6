// A site has a `home` path, its number of `pages`, and `reply(host, path, isCoded)`: `{ type, size, body }` or undefined.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { asGzip, asPlain, pageParts, pagePath } from './pages.mjs';

const HTML = 'text/html; charset=utf-8';
const TYPES = { '.html': HTML, '.txt': 'text/plain', '.css': 'text/css', '.js': 'text/javascript' };

export function generatedSite(web) {
  return {
    home: '/',
    pages: web.pages,
    reply(host, path, gzip) {
      const page = path === '/' ? 0 : Number(/-(\d+)\.html$/.exec(path)?.[1]);
      if (!(page < web.pages) || pagePath(page) !== path) return undefined;
      const parts = pageParts(web, host, page);
      const size = parts.reduce((sum, part) => sum + part.plain.length, 0);
      return { type: HTML, size, body: gzip ? asGzip(parts) : asPlain(parts) };
    },
  };
}

const SHELL = `<!doctype html><title>App</title><link rel=stylesheet href=/app.css><script defer src=/app.js></script>
  <header><a href=/>Home</a></header><div id=root>Loading…</div><footer>A site for the benchmark</footer>`;
/** About 150 KB, like a small app with its framework. */
const BUNDLE = `${Array.from({ length: 2000 }, (_, n) => `function part${n}(a, b) { return a.map((c) => ({ ...c, n: b + ${n} })); }`).join('\n')}
  fetch('/api' + location.pathname).then((reply) => reply.json()).then(({ html }) => {
    const page = new DOMParser().parseFromString(html, 'text/html');
    document.title = page.title;
    for (const part of page.querySelectorAll('img, script')) part.remove();
    root.innerHTML = '<article>' + page.body.innerHTML + '</article>';
  });`;

/** One shell at every URL, whose script draws a generated page from an API. It has no pictures, and its assets may be cached. */
export function appSite(web) {
  const pages = generatedSite(web);
  const assets = { '/app.js': BUNDLE, '/app.css': 'body { max-width: 50em; margin: auto }' };
  const packed = new Map([SHELL, ...Object.values(assets)].map((text) => [text, gzipSync(text)]));
  return {
    ...pages,
    reply(host, path, gzip) {
      const replyOf = (type, text) => ({
        type,
        size: text.length,
        body: gzip ? (packed.get(text) ?? gzipSync(text)) : Buffer.from(text),
      });
      if (assets[path]) return { ...replyOf(TYPES[extname(path)], assets[path]), isStatic: true };
      const page = pages.reply(host, path.replace(/^\/api/, ''), false);
      if (!page || !path.startsWith('/api')) return page && replyOf(HTML, SHELL);
      return replyOf('application/json', JSON.stringify({ html: String(page.body) }));
    },
  };
}

function countReachablePages(files, home) {
  const found = new Set([home]);
  for (const path of found) {
    for (const [, href] of String(files.get(path).plain).matchAll(/<a\s[^>]*href="([^":#?]+)["#]/g)) {
      const target = URL.parse(href, `file://${path}`)?.pathname;
      if (files.get(target)?.type === HTML) found.add(target);
    }
  }
  return found.size;
}

/** The files in a folder, compressed beforehand. */
export function folderSite(folder) {
  const home = '/index.html';
  const files = new Map();
  for (const name of readdirSync(folder, { recursive: true })) {
    if (!statSync(join(folder, name), { throwIfNoEntry: false })?.isFile()) continue;
    const plain = readFileSync(join(folder, name));
    files.set(`/${name}`, { type: TYPES[extname(name)] ?? 'application/octet-stream', plain, packed: gzipSync(plain) });
  }
  return {
    home,
    pages: countReachablePages(files, home),
    reply(_, path, gzip) {
      const file = files.get(path);
      return file && { type: file.type, size: file.plain.length, body: gzip ? file.packed : file.plain };
    },
  };
}

const ENCODERS = {
  gzip: gzipSync,
  // About what servers use for pages that they compress as they send them.
  br: (page) => brotliCompressSync(page, { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } }),
};

/** The saved pages in a folder, dealt out to the hosts as /page/N.html. Each host's home page lists its share. */
export function savedPagesSite({ savedPages, hosts, coding }) {
  const names = readdirSync(savedPages, { recursive: true }).filter((name) => /\.html?$/i.test(name));
  if (names.length === 0) throw new Error(`${savedPages} has no .html files`);
  const encoded = (plain) => ({ plain, packed: ENCODERS[coding]?.(plain) });
  const shares = Array.from({ length: hosts }, () => new Map());
  names.sort().forEach((name, number) => {
    shares[number % hosts].set(`/page/${number}.html`, encoded(readFileSync(join(savedPages, name))));
  });
  for (const share of shares) {
    const links = [...share.keys()].map((path) => `<a href="${path}">page</a>`);
    share.set('/', encoded(Buffer.from(links.join('\n'))));
  }
  return {
    home: '/',
    pages: names.length / hosts + 1,
    reply(host, path, isCoded) {
      const page = shares[host].get(path);
      return page && { type: HTML, size: page.plain.length, body: isCoded ? page.packed : page.plain };
    },
  };
}
