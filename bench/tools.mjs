// The crawlers that are compared. `command(lab, folder)` gives the command line that crawls a lab web into a folder.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pagePath } from './lab/pages.mjs';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const PEERS_HOME = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'treadlight-bench');

export const TREADLIGHT = [process.execPath, here('../dist/cli/main.js')];

export const BROWSER = process.env.TREADLIGHT_CHROMIUM ?? '/usr/bin/chromium';

export function installPeer(...packages) {
  mkdirSync(PEERS_HOME, { recursive: true });
  const args = ['install', '--prefix', PEERS_HOME, '--loglevel=error', ...packages];
  execFileSync('npm', args, { cwd: PEERS_HOME, stdio: ['ignore', 2, 2] });
}

const isOnPath = (program) => process.env.PATH.split(delimiter).some((path) => existsSync(join(path, program)));

/** The command line of a peer that is told every URL. */
function withKnownUrls(peer, { seeds, web }, folder) {
  const paths = ['/robots.txt', ...Array.from({ length: web.pages }, (_, page) => pagePath(page))];
  writeFileSync(join(folder, 'paths.txt'), paths.join('\n'));
  return [process.execPath, here(`peers/${peer}.mjs`), seeds, 'paths.txt'];
}

export const TOOLS = {
  treadlight: {
    isInstalled: () => existsSync(TREADLIGHT[1]),
    remedy: 'run "npm run build"',
    command: ({ seeds, web }) => [
      ...[...TREADLIGHT, 'crawl', '--seeds', seeds, '--allow-net', '127.0.0.0/8'],
      ...(web.delayMs === 0 ? ['--delay', '0'] : []),
      ...(web.tls ? ['--ca-file', web.tls.cert] : []),
      ...(web.savedPages ? ['--include', 're:/page/\\d+\\.html$'] : []),
    ],
  },
  wget2: {
    isInstalled: () => isOnPath('wget2'),
    remedy: "install Debian's wget2",
    command: ({ seeds, web }) => [
      ...'wget2 --no-config --quiet --recursive --level=0 --ignore-tags=img,script,link'.split(' '),
      '--compression=gzip,br',
      // These would otherwise keep files in the home folder, or ask other servers.
      ...'--no-hsts --no-hpkp --no-ocsp --no-tls-resume'.split(' '),
      `--input-file=${seeds}`,
      ...(web.tls ? [`--ca-certificate=${web.tls.cert}`] : []),
      // With --accept-regex it takes twice as long.
      ...(web.savedPages ? ['--filter-urls', '--accept=*/page/[0-9]*.html'] : []),
    ],
    // Each round runs all of these, and keeps the fastest.
    alternatives: [['--max-threads=5'], ['--max-threads=64']],
  },
  floor: {
    isInstalled: () => true,
    command: (lab, folder) => [...withKnownUrls('floor', lab, folder), ...(lab.web.tls ? [lab.web.tls.cert] : [])],
  },
  crawlee: {
    isSlow: true,
    isInstalled: () => existsSync(join(PEERS_HOME, 'node_modules/@crawlee/cheerio')),
    install: () => installPeer('@crawlee/cheerio@3'),
    command: ({ seeds }) => [process.execPath, here('peers/crawlee.mjs'), seeds, join(PEERS_HOME, 'package.json')],
  },
  'crawlee-playwright': {
    isInstalled: () => existsSync(join(PEERS_HOME, 'node_modules/@crawlee/playwright')),
    install: () => installPeer('@crawlee/playwright@3', 'playwright@1'),
    command: ({ seeds }) => [
      process.execPath,
      here('peers/crawlee-playwright.mjs'),
      seeds,
      join(PEERS_HOME, 'package.json'),
      BROWSER,
    ],
  },
  scrapy: {
    isSlow: true,
    isInstalled: () => isOnPath('scrapy'),
    remedy: 'put scrapy on PATH',
    command({ seeds }, folder) {
      // Python writes its byte code beside the spider.
      copyFileSync(here('peers/scrapy_spider.py'), join(folder, 'lab_spider.py'));
      return ['scrapy', 'runspider', 'lab_spider.py', '-a', `seeds=${seeds}`];
    },
  },
};
