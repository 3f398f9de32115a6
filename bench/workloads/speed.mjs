// Each workload gives its trials, which are run in turn. Ratios are to the first.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

const PYTHON_DOCS = '/usr/share/doc/python3.11/html';
/** With this many sections, a page has about 2 MB. */
const LARGE_SECTIONS = 305;

/** A web whose number of pages is in proportion to `scale`. */
export function scaledWeb(hosts, pages, scale) {
  const scaled = (count) => Math.max(1, Math.round(count * Math.sqrt(scale)));
  return { hosts: scaled(hosts), pages: scaled(pages) };
}

export const flatWeb = (scale) => scaledWeb(200, 100, scale);
const politeWeb = (scale) => ({ ...scaledWeb(2000, 40, scale), latencyMs: 200, delayMs: 1000 });
const onOneCore = (tools, web, more) => tools.map((tool) => ({ name: tool, tool, web, oneCore: true, ...more }));
const FAST_TOOLS = ['treadlight', 'wget2', 'floor'];

export const flat = ({ scale }) => onOneCore([...FAST_TOOLS, 'crawlee', 'scrapy'], flatWeb(scale));

export const https = ({ scale }) => onOneCore(FAST_TOOLS, { ...flatWeb(scale), https: true });

export const plain = ({ scale }) => onOneCore(FAST_TOOLS, { ...flatWeb(scale), coding: null });

export const large = ({ scale }) => [
  ...onOneCore(FAST_TOOLS, { ...scaledWeb(50, 20, scale), sections: LARGE_SECTIONS }),
  ...onOneCore(['treadlight'], flatWeb(scale), { name: 'treadlight, 100 KB pages' }),
];

export function realSite() {
  if (!existsSync(PYTHON_DOCS)) throw new Error("real-site needs Debian's python3.11-doc");
  return onOneCore(['treadlight', 'wget2', 'crawlee', 'scrapy'], { folder: PYTHON_DOCS }, { hasBrokenLinks: true });
}

function savedPages(coding) {
  return ({ pages }) => {
    if (!pages) throw new Error('name a folder of saved .html files with --pages');
    // Saved pages link to much that is not served, and a few of them say noindex.
    const more = { hasBrokenLinks: true, mayRefusePages: true };
    return onOneCore(['treadlight', 'wget2'], { savedPages: resolve(pages), hosts: 50, coding }, more);
  };
}

export const realGzip = savedPages('gzip');
export const realBrotli = savedPages('br');
export const realPlain = savedPages(null);

const politeTrial = (name, store, scale) => ({
  name,
  tool: 'treadlight',
  web: politeWeb(scale),
  store,
  flags: ['--workers', '2'],
  after: async ({ treadlight, report }) => ({
    'known URLs a page': JSON.parse((await treadlight('status', '--json')).stdout).known / report.pages,
  }),
});

export const polite = ({ scale }) => [
  politeTrial('polite, 2 workers', 'folder', scale),
  ...onOneCore(['treadlight'], flatWeb(scale), { name: 'flat out, one core' }),
];

export const cluster = ({ scale }) => [
  politeTrial('PostgreSQL, bodies in a folder', 'postgres', scale),
  politeTrial('PostgreSQL, bodies in it', 'postgres-db', scale),
  politeTrial('folder store', 'folder', scale),
];

export const citus = ({ scale }) => [
  politeTrial('one primary', 'postgres', scale),
  ...[2, 3, 4].map((dataNodes) => ({ ...politeTrial(`Citus, ${dataNodes} data nodes`, 'postgres', scale), dataNodes })),
];
