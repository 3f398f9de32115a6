// All that is asked of PDF.js. It runs only in the child process, since a file can make it loop or fill memory.
import { fileURLToPath } from 'node:url';
import { getDocument, type PDFDocumentProxy, type PDFPageProxy, Util } from 'pdfjs-dist/legacy/build/pdf.mjs';
import type { Bookmark, Span, TextPage } from './types.ts';

export const MAX_CHARACTERS = 10_000_000;

export interface PdfText {
  title: string | null;
  description: string | null;
  author: string | null;
  language: string | null;
  /** Fewer than `pageCount` if they have more than `MAX_CHARACTERS`, or the time was up. */
  pages: TextPage[];
  pageCount: number;
  damagedPages: number;
  bookmarks: Bookmark[];
}

type Matrix = [number, number, number, number, number, number];
type Outline = Awaited<ReturnType<PDFDocumentProxy['getOutline']>>;
type Link = { href: string; left: number; right: number; top: number; bottom: number };

const NOT_TEXT = /[\p{Cc}\p{Co}\p{Surrogate}\ufffd]/gu;
/** The bullets of Symbol and Wingdings, which word processors leave in the private use area. */
const SYMBOL_BULLET = /^[\uf0b7\uf0a7\uf0d8]/;

const dataFolder = (name: string): string =>
  `${fileURLToPath(new URL(name, import.meta.resolve('pdfjs-dist/package.json')))}/`;

const textOrNull = (value: unknown): string | null => (typeof value === 'string' && value.trim()) || null;

async function linksOf(page: PDFPageProxy, toPage: number[]): Promise<Link[]> {
  const annotations: { url?: string; unsafeUrl?: string; rect: number[] }[] = await page.getAnnotations();
  return annotations.flatMap(({ url, unsafeUrl, rect: [x1 = 0, y1 = 0, x2 = 0, y2 = 0] }) => {
    // PDF.js calls a relative URL unsafe.
    const href = url ?? unsafeUrl;
    if (!href) return [];
    const [, , , , xa, ya] = Util.transform(toPage, [1, 0, 0, 1, x1, y1]) as Matrix;
    const [, , , , xb, yb] = Util.transform(toPage, [1, 0, 0, 1, x2, y2]) as Matrix;
    return { href, left: Math.min(xa, xb), right: Math.max(xa, xb), top: Math.min(ya, yb), bottom: Math.max(ya, yb) };
  });
}

/** A link is only a box on the page. Where a word stands inside a span is estimated from its place in the text. */
function splitAtLinks(span: Span, links: readonly Link[]): Span[] {
  const middle = span.baseline - span.size / 3;
  const near = links.filter(
    ({ left, right, top, bottom }) => top <= middle && middle <= bottom && left < span.right && right > span.left,
  );
  if (near.length === 0 || span.turns !== 0) return [span];
  const xOf = (index: number): number => span.left + ((span.right - span.left) * index) / span.text.length;
  const parts: Span[] = [];
  for (const { 0: text, index } of span.text.matchAll(span.isRightToLeft ? /.+/g : /\s*\S+\s*/g)) {
    const [left, right] = [xOf(index), xOf(index + text.length)];
    const href = near.find((link) => link.left <= (left + right) / 2 && (left + right) / 2 <= link.right)?.href ?? null;
    const last = parts.at(-1);
    if (last?.href === href) Object.assign(last, { text: last.text + text, right });
    else parts.push({ ...span, text, left, right, href });
  }
  return parts;
}

async function readPage(page: PDFPageProxy): Promise<TextPage> {
  const { transform: toPage, height } = page.getViewport({ scale: 1 });
  const { items, styles } = await page.getTextContent();
  const links = await linksOf(page, toPage);
  const spans = items.flatMap((item) => {
    if (!('str' in item)) return [];
    const text = item.str.replace(SYMBOL_BULLET, '•').replace(/\s/g, ' ').replace(NOT_TEXT, '');
    if (text.trim() === '') return [];
    const { vertical, fontFamily } = styles[item.fontName] ?? {};
    const [a, b, c, d, x, y] = Util.transform(toPage, item.transform) as Matrix;
    const turns = (Math.round(Math.atan2(b, a) / (Math.PI / 2)) + (vertical ? 5 : 4)) % 4;
    const [left, baseline] = [x, y, -x, -y, x].slice(turns) as [number, number];
    const span: Span = {
      text,
      left,
      right: left + Math.abs(vertical ? item.height : item.width) * page.userUnit,
      baseline,
      size: Math.round(Math.hypot(c, d) * 10) / 10 || 1,
      font: item.fontName,
      turns,
      isRightToLeft: item.dir === 'rtl',
      isMonospace: fontFamily === 'monospace',
      href: null,
    };
    return splitAtLinks(span, links);
  });
  page.cleanup();
  return { height, spans, links: links.map(({ href }) => href) };
}

async function pageOfEntry(pdf: PDFDocumentProxy, { dest }: Outline[number]): Promise<number> {
  const [target] = (typeof dest === 'string' ? await pdf.getDestination(dest) : dest) ?? [];
  return typeof target === 'number' ? target : pdf.getPageIndex(target);
}

async function bookmarksOf(pdf: PDFDocumentProxy, outline: Outline | null, level = 1): Promise<Bookmark[]> {
  const bookmarks: Bookmark[][] = [];
  for (const entry of outline ?? []) {
    // An entry may lead to another file, or nowhere.
    const page = await pageOfEntry(pdf, entry).catch(() => null);
    if (page !== null) bookmarks.push([{ title: entry.title, level, page }]);
    bookmarks.push(await bookmarksOf(pdf, entry.items, level + 1));
  }
  return bookmarks.flat();
}

/** Throws if the file cannot be opened: an error named `PasswordException` if it needs a password. */
export async function readPdf(bytes: Uint8Array, hasTime: () => boolean): Promise<PdfText> {
  const task = getDocument({
    data: new Uint8Array(bytes),
    cMapUrl: dataFolder('cmaps'),
    standardFontDataUrl: dataFolder('standard_fonts'),
    isEvalSupported: false,
    verbosity: 0,
  });
  try {
    const pdf = await task.promise;
    const pages: TextPage[] = [];
    let damagedPages = 0;
    for (let characters = 0; pages.length < pdf.numPages && characters <= MAX_CHARACTERS && hasTime(); ) {
      const page = await pdf
        .getPage(pages.length + 1)
        .then(readPage)
        .catch(() => null);
      if (!page) damagedPages++;
      pages.push(page ?? { height: 0, spans: [], links: [] });
      for (const { text } of page?.spans ?? []) characters += text.length;
    }
    const { info, metadata } = await pdf.getMetadata();
    const { Title, Subject, Author, Language } = info as Record<string, unknown>;
    return {
      title: textOrNull(Title) ?? textOrNull(metadata?.get('dc:title')),
      description: textOrNull(Subject) ?? textOrNull(metadata?.get('dc:description')),
      author: textOrNull(Author),
      language: textOrNull(Language),
      pages,
      pageCount: pdf.numPages,
      damagedPages,
      bookmarks: await bookmarksOf(pdf, await pdf.getOutline()),
    };
  } finally {
    await task.destroy();
  }
}
