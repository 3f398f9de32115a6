// The protocol of sitemaps.org: a file holds the URLs of one origin, and an index lists the files if there are several.
import { basename } from 'node:path';
import { invalidUsage } from '../../core/errors.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { originIn } from '../../store/read/opt-outs.ts';
import { selectedRows, selectionOf } from '../../store/read/selection.ts';
import { storedFilesAt } from '../../store/read/stored-files.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { escapeBytes } from '../../url/escapes.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { hasRoute } from '../../url/routes.ts';
import { destinationOf } from './output.ts';
import type { ExportOptions, Written } from './types.ts';
import { LineSorter } from './warc/line-sorter.ts';
import { type Emit, type Encoder, sequenceEncoder, writeParts } from './write-parts.ts';

const MAX_ENTRIES = 50_000;
const MAX_FILE_BYTES = 50 * 2 ** 20;
const MAX_LOCATION_LENGTH = 2047;
const DOCUMENT_TYPE = /html|^application\/pdf|^text\/(?:plain|markdown)/;
/** Browsers send these as they are, but a URL of RFC 3986 cannot hold them. */
const NOT_IN_A_URL = /[ "<>[\\\]^`{|}]|%(?![\da-f]{2})/gi;

const startOf = (root: string): string =>
  `<?xml version="1.0" encoding="UTF-8"?>\n<${root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n`;
const xmlText = (url: string): string => url.replaceAll('&', '&amp;').replaceAll("'", '&apos;');

/** `originals` has the rows that `duplicate_of` names, for a copy and a near-duplicate alike. */
function isListed(row: UrlRow, originals: ReadonlyMap<string, UrlRow>): boolean {
  const { url, canonical, duplicate_of: original, status } = row;
  const isMissing = status === 404 || status === 410;
  if (row.kind !== 'page' || !DOCUMENT_TYPE.test(row.content_type ?? '') || hasRoute(url) || isMissing) return false;
  // Of two copies, the one that was found first need not be the one that both name.
  if (canonical !== null) return parseUrl(canonical)?.key === row.key;
  if (original === null || originIn(original) !== originIn(url)) return true;
  return originals.get(original)?.content_hash !== row.content_hash;
}

/** The page may first have been found with a session id or a tracking parameter, which its canonical URL lacks. */
function locationOf(row: UrlRow): string {
  const url = row.canonical ?? row.url;
  const origin = originIn(url);
  return origin + url.slice(origin.length).replace(NOT_IN_A_URL, (character) => escapeBytes(character, 'utf8'));
}

/** `line` is a URL and a time, with a space between them. */
function entryOf(line: string): string {
  const [location = '', time] = line.split(' ');
  return `<url><loc>${xmlText(location)}</loc><lastmod>${time}</lastmod></url>\n`;
}

/** Notes the origin of its file in `origins`. */
function urlsetEncoder(emit: Emit, origins: string[]): Encoder<string> {
  const end = Buffer.from('</urlset>\n');
  const entries = sequenceEncoder(emit, startOf('urlset'), entryOf);
  let count = 0;
  return {
    add(line, maxBytes) {
      const origin = originIn(line);
      if (count > 0 && (count === MAX_ENTRIES || origin !== origins.at(-1))) return false;
      if (!entries.add(line, maxBytes - end.length)) return false;
      if (count++ === 0) origins.push(origin);
      return true;
    },
    finish: () => emit(end),
  };
}

function indexEncoder(emit: Emit): Encoder<string> {
  const entry = (url: string): string => `<sitemap><loc>${xmlText(url)}</loc></sitemap>\n`;
  return {
    ...sequenceEncoder(emit, startOf('sitemapindex'), entry),
    finish: () => emit(Buffer.from('</sitemapindex>\n')),
  };
}

interface Totals {
  entries: number;
  bytes: number;
  origins: Set<string>;
}

async function sortPages(context: CrawlContext, options: ExportOptions, sorter: LineSorter): Promise<Totals> {
  const db = await context.database();
  const selection = await selectionOf(db, options, context.clock.now());
  const totals: Totals = { entries: 0, bytes: `${startOf('urlset')}</urlset>\n`.length, origins: new Set() };
  for await (const rows of selectedRows(db, selection)) {
    options.signal?.throwIfAborted();
    const named = rows.flatMap(({ duplicate_of: original }) => original ?? []);
    const originals = await storedFilesAt(db, named, selection.cycle);
    for (const row of rows.filter((each) => isListed(each, originals))) {
      const location = locationOf(row);
      if (location.length > MAX_LOCATION_LENGTH) {
        const message = `${row.url} is left out, since a sitemap takes no URL of over ${MAX_LOCATION_LENGTH} characters.`;
        context.notify({ level: 'warning', code: 'page-limit', message });
        continue;
      }
      const line = `${location} ${isoTime(row.changed_at)?.replace(/\.\d+/, '')}`;
      totals.entries++;
      totals.bytes += entryOf(line).length;
      if (totals.origins.add(originIn(location)).size > MAX_ENTRIES) throw tooManyFiles();
      await sorter.add(line);
    }
  }
  return totals;
}

const tooManyFiles = (): Error =>
  invalidUsage('An index lists at most 50,000 sitemaps. Choose fewer sites with --host, or raise --split-size.');

/** Writes the indexable, canonical pages in the order of their URLs. */
export async function exportSitemap(context: CrawlContext, options: ExportOptions): Promise<Written> {
  const { out } = options;
  const whole = destinationOf(context, { out }, true);
  const maxBytes = Math.min(MAX_FILE_BYTES, destinationOf(context, options).splitSize ?? MAX_FILE_BYTES);
  const sorter = new LineSorter();
  try {
    const { entries, bytes, origins: sites } = await sortPages(context, options, sorter);
    const origins: string[] = [];
    const newEncoder = (emit: Emit): Encoder<string> => urlsetEncoder(emit, origins);
    if (entries <= MAX_ENTRIES && bytes <= maxBytes && sites.size <= 1)
      return await writeParts(sorter.sorted(), newEncoder, whole);
    if (typeof out !== 'string') {
      const cause = sites.size > 1 ? `are on ${sites.size} sites` : 'are too many';
      throw invalidUsage(
        `These pages ${cause} for one sitemap. Write several with --out PATH, or narrow them with --host.`,
      );
    }
    const parts = await writeParts(
      sorter.sorted(),
      newEncoder,
      destinationOf(context, { out, splitSize: maxBytes }, true),
    );
    if (parts.files.length > MAX_ENTRIES) throw tooManyFiles();
    const urls = parts.files.map((file, i) => `${origins[i]}/${encodeURIComponent(basename(file))}`);
    const index = await writeParts(urls, indexEncoder, whole);
    const message = `${out} is an index of ${urls.length} sitemaps. It expects each at the root of the site that it lists.`;
    context.notify({ level: 'info', code: 'sitemap-index', message });
    return { ...parts, files: [...index.files, ...parts.files] };
  } finally {
    await sorter.close();
  }
}
