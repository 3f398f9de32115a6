import { existsSync, readFileSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { chromium } from 'playwright-core';
import sharp from 'sharp';
import { onTestFinished } from 'vitest';
import { startSite } from '../../support/site.ts';
import { BROWSER } from '../render/installed.ts';

export const MANUAL = '/usr/share/doc/python3.11/html';
export const lacksManual = !existsSync(MANUAL) && process.env.CI !== 'true';

const REPLAY_FILES =
  process.env.TREADLIGHT_REPLAYWEBPAGE ?? join(import.meta.dirname, '../../../node_modules/.cache/replaywebpage');
export const lacksReplay = !existsSync(REPLAY_FILES) && process.env.CI !== 'true';
if (lacksReplay) process.stderr.write('Skipped the replay of a WACZ. Get ReplayWeb.page with: .ci/get-replaywebpage\n');

// biome-ignore format: a table
const TYPES = {
  '.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript', '.svg': 'image/svg+xml', '.png': 'image/png',
  '.txt': 'text/plain', '.xml': 'application/xml',
};

export function fileIn(folder, url) {
  const path = join(folder, decodeURIComponent(url.replace(/\?.*/, '')));
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return 404;
  return { headers: { 'content-type': TYPES[extname(path)] ?? 'application/octet-stream' }, body: readFileSync(path) };
}

/** A browser for one test, which can reach 127.0.0.1 and nothing else. */
export async function openTab() {
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server', '--disable-lcd-text'];
  const browser = await chromium.launch({ executablePath: BROWSER, args: [...args, '--disable-gpu'] });
  onTestFinished(() => browser.close());
  // A wider window shows the manual's sidebar, whose script measures it in a race with the style sheets.
  return (await browser.newContext({ viewport: { width: 1000, height: 800 } })).newPage();
}

const pixelsOf = async (tab) =>
  sharp(await tab.screenshot())
    .removeAlpha()
    .raw()
    .toBuffer();

async function untilShown(frame, text) {
  await frame.getByText(text).filter({ visible: true }).first().waitFor();
  await frame.locator('html').evaluate(async () => {
    if (document.readyState !== 'complete') await new Promise((resolve) => addEventListener('load', resolve));
    await Promise.allSettled([...document.images].map((image) => image.decode()));
    await document.fonts.ready;
  });
}

export async function livePixels(tab, url, text) {
  await tab.goto(url, { waitUntil: 'networkidle' });
  await untilShown(tab, text);
  return pixelsOf(tab);
}

function rangeOf(bytes, { method, headers }) {
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(headers.range ?? '') ?? [];
  const [start, end] = [Number(first ?? 0), Math.min(bytes.length - 1, Number(last || Number.POSITIVE_INFINITY))];
  const own = { 'content-type': 'application/wacz', 'accept-ranges': 'bytes', 'content-length': end - start + 1 };
  if (first === undefined || method === 'HEAD') return { headers: own, body: bytes };
  const body = bytes.subarray(start, end + 1);
  return { status: 206, headers: { ...own, 'content-range': `bytes ${start}-${end}/${bytes.length}` }, body };
}

/** Serves a WACZ with ReplayWeb.page. The result shows one of its pages, and gives the pixels of that. */
export async function startReplay(wacz) {
  const bytes = readFileSync(wacz);
  const server = await startSite((path) => {
    if (path === '/archive.wacz') return (request) => rangeOf(bytes, request);
    if (!path.startsWith('/?')) return fileIn(REPLAY_FILES, path.replace(/^\/replay/, ''));
    return `<!doctype html><style>html,body,replay-web-page{display:block;margin:0;height:100%;overflow:hidden}</style>
      <script src=/ui.js></script>
      <replay-web-page source=/archive.wacz embed=replayonly url="${decodeURIComponent(path.slice(2))}"></replay-web-page>`;
  });
  return async (tab, url, text) => {
    await tab.goto(server.url(`/?${encodeURIComponent(url)}`));
    await untilShown(tab.frameLocator('iframe').frameLocator('iframe'), text);
    return () => pixelsOf(tab);
  };
}

export function differingPixels(a, b) {
  let count = 0;
  for (let at = 0; at < a.length; at += 3)
    if (a[at] !== b[at] || a[at + 1] !== b[at + 1] || a[at + 2] !== b[at + 2]) count++;
  return count;
}
