// A site has a `home` path, its number of `pages`, and `reply(host, path, gzip)`: `{ type, size, body }` or undefined.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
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
