import { setImmediate as nextTurn } from 'node:timers/promises';
import { normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { codeOf } from '../../core/errors.ts';
import { MAX_SITEMAP_BYTES, MAX_URL_LENGTH } from '../../core/limits.ts';
import { chunksOf, HEAD_BYTES, headOf } from './sitemap-bytes.ts';
import { addEntry, type SitemapEntries, SitemapLimit, type SitemapReader } from './sitemap-entries.ts';

export interface Sitemap extends SitemapEntries {
  /** True when a limit or damaged compression ended the reading early. */
  cutShort: boolean;
}

const DECLARED_ENCODING = /^\s*<\?xml[^>]*?encoding\s*=\s*["']([\w-]+)/;
const PROLOG = /\s*(?:<\?[\s\S]*?>|<!--[\s\S]*?-->|<!doctype(?!\s+html)[^[>]*(?:\[[^\]]*\][^>]*)?>)/giy;
const ROOT = /^\s*<(?:(?:[\w-]+:)?(?:urlset|sitemapindex|rss|feed)[\s>/]|rdf:RDF[^>]*purl\.org\/rss)/i;
const URL_LINE = /^https?:\/\/[^\s<>"]+$/i;
const MAX_LINE_LENGTH = 2 * MAX_URL_LENGTH;
const LIST_NAME = /sitemap|\.txt(?:\.gz)?(?:\?|$)/i;

function encodingOf(head: Buffer): string {
  if ((head[0] === 0xff && head[1] === 0xfe) || (head[0] && head[1] === 0)) return 'utf-16le';
  if ((head[0] === 0xfe && head[1] === 0xff) || (head[0] === 0 && head[1])) return 'utf-16be';
  const declared = normalizeEncoding(DECLARED_ENCODING.exec(head.toString('latin1'))?.[1] ?? '');
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return !declared || declared === 'replacement' || declared.startsWith('utf-16') ? 'utf-8' : declared;
}

function textOf(head: Buffer): string {
  return new TextDecoder(encodingOf(head)).decode(head);
}

/** Whether a seed's body is a sitemap or a feed, from its first bytes. A lone URL counts only under a list's name. */
export function looksLikeSitemap(body: Buffer, url: string): boolean {
  const head = headOf(body);
  const text = textOf(head);
  if (ROOT.test(text.replace(PROLOG, ''))) return true;
  const lines = text.split(/[\r\n]/).map((line) => line.trim());
  if (head.length === HEAD_BYTES) lines.pop();
  const filled = lines.filter((line) => line !== '' && !line.startsWith('#'));
  return filled.length >= (LIST_NAME.test(url) ? 1 : 2) && filled.every((line) => URL_LINE.test(line));
}

/** Reads a list with one URL a line, and passes over other lines. */
function listReader(found: SitemapEntries): SitemapReader {
  let unfinished = '';
  const read = (line: string): void => {
    const url = line.trim();
    if (URL_LINE.test(url)) addEntry(found, line.length > MAX_LINE_LENGTH ? line : url, false);
  };
  return {
    write(text) {
      const lines = (unfinished + text).split(/[\r\n]+/);
      // An endless line keeps just enough of itself to be refused as too long.
      unfinished = (lines.pop() ?? '').slice(0, MAX_LINE_LENGTH + 1);
      for (const line of lines) read(line);
    },
    end: (isWhole) => read(isWhole ? unfinished : ''),
  };
}

async function readerFor(head: string, found: SitemapEntries, url: string | undefined): Promise<SitemapReader> {
  // A script's warning may come before the XML.
  if (!/<(?:\?xml|urlset|sitemapindex)/i.test(head) && !/^\s*(?:<|$)/.test(head)) return listReader(found);
  const { XmlSitemapReader } = await import('./sitemap-xml.ts');
  return new XmlSitemapReader(found, url);
}

/** Runs a step of the reading, and tells whether it got to its end. */
async function completes(step: () => void | Promise<void>): Promise<boolean> {
  try {
    await step();
    return true;
  } catch (error) {
    if (error instanceof SitemapLimit || codeOf(error).startsWith('Z_')) return false;
    throw error;
  }
}

/**
 * Reads a sitemap, an index, a text list or a feed, gzipped or not, giving way to other work between chunks.
 * A relative `xml:base` is resolved against its `url`.
 */
export async function readSitemap(body: Buffer, url?: string): Promise<Sitemap> {
  const head = headOf(body);
  const found: SitemapEntries = { entries: [], tooLong: 0, recognised: false };
  const reader = await readerFor(textOf(head), found, url);
  const decoder = new TextDecoder(encodingOf(head));
  const isWhole = await completes(async () => {
    let room = MAX_SITEMAP_BYTES;
    for await (const chunk of chunksOf(body)) {
      reader.write(decoder.decode(chunk.subarray(0, room), { stream: true }));
      room -= chunk.length;
      if (room < 0) throw new SitemapLimit();
      await nextTurn();
    }
  });
  const tookLast = await completes(() => reader.end(isWhole));
  return { ...found, cutShort: !isWhole || !tookLast };
}
