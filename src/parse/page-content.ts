import { mediaTypeOf } from '../core/content-type.ts';
import type { Notify } from '../core/notice.ts';
import { markdownShapeOf, type PageContent, type PageElement } from '../core/page-content.ts';
import type { CrawlRecord } from '../core/record.ts';
import { decodeText } from './charset.ts';
import { type Document, type DocumentReader, htmlReader, readerFor } from './document-readers.ts';
import type { PageElements } from './dom/page-elements.ts';

/** The methods of a page, wherever its bytes come from. `notify` is told of what a limit leaves out. */
export function contentOf(
  { url, contentType, charset }: Pick<CrawlRecord, 'url' | 'contentType' | 'charset'>,
  body: () => Promise<Buffer>,
  notify: Notify,
): PageContent {
  let losses: Set<string> | undefined;
  /** Weak, so that several selectors share one parse, and a page that is kept does not keep its tree. */
  let elements: WeakRef<PageElements> | undefined;

  function onLimit(loss: string): void {
    losses ??= new Set();
    if (!losses.has(loss)) notify({ level: 'warning', code: 'page-limit', message: `${url}: ${loss}.` });
    losses.add(loss);
  }
  async function read<T>(use: (reader: DocumentReader, document: Document) => T): Promise<Awaited<T> | undefined> {
    const bytes = await body();
    const reader = readerFor(mediaTypeOf(contentType), bytes);
    return reader && (await use(reader, { bytes, charset: charset ?? 'utf-8' }));
  }
  async function find(selector: string, limit?: number): Promise<PageElement[]> {
    let page = elements?.deref();
    if (!page) {
      const html = await read((reader, each) => (reader === htmlReader ? decodeText(each.bytes, each.charset) : ''));
      page = new (await import('./dom/page-elements.ts')).PageElements(html ?? '', url, onLimit);
      elements = new WeakRef(page);
    }
    return page.find(selector, limit);
  }
  return {
    body,
    html: async () => decodeText(await body(), charset ?? 'utf-8'),
    text: async () => (await read((reader, document) => reader.text(document, onLimit))) ?? '',
    async markdown(shape = {}) {
      const options = { ...markdownShapeOf(shape), onLimit };
      return (await read((reader, document) => reader.markdown(document, url, options))) ?? '';
    },
    links: async () => (await read((reader, document) => reader.anchors?.(document, url, onLimit))) ?? [],
    byline: async () =>
      (await read((reader, document) => reader.byline?.(document, onLimit))) ?? { author: null, publishedAt: null },
    select: async (selector) => (await find(selector, 1))[0] ?? null,
    selectAll: (selector) => find(selector),
  };
}
