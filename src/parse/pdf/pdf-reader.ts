// A PDF is turned into HTML whenever it is read. Only the file is stored, so a better reading needs no new crawl.
import { anchorsOf } from '../dom/anchors.ts';
import { bylineOf } from '../dom/byline.ts';
import type { OnLimit } from '../dom/walk-html.ts';
import { scanHtml, stringOf } from '../html/scanner.ts';
import type { MarkdownOptions } from '../markdown/markdown.ts';
import { type ParsedDocument, readPage } from '../read-page.ts';
import { convertPdf } from './convert-pdf.ts';

async function pagesOf(file: Buffer, onLimit: OnLimit | undefined): Promise<string[]> {
  const { pages, problem } = await convertPdf(file);
  if (problem) onLimit?.(problem.detail);
  return pages;
}

export async function parse(file: Buffer, limits?: Parameters<typeof convertPdf>[1]): Promise<ParsedDocument> {
  const { head, pages, problem } = await convertPdf(file, limits);
  return Object.assign(readPage(Buffer.from(head + pages.join('')), 'html', 'text/html; charset=utf-8'), { problem });
}

export async function text(file: Buffer, onLimit?: OnLimit): Promise<string> {
  return stringOf(scanHtml(Buffer.from((await pagesOf(file, onLimit)).join('')), false, null));
}

export const anchors = async (file: Buffer, url: string, onLimit?: OnLimit) =>
  anchorsOf((await pagesOf(file, onLimit)).join(''), url, onLimit);

/** A file's dates say when it was made, and not when it was published, so it gives only an author. */
export const byline = async (file: Buffer) => bylineOf((await convertPdf(file)).head);

/** All of a page is its main content, so a selector for that has no say. */
export async function pages(file: Buffer, url: string, options: MarkdownOptions): Promise<string[]> {
  const { toMarkdown } = await import('../markdown/markdown.ts');
  const whole = { ...options, selector: 'main', onMatch: undefined };
  return (await pagesOf(file, options.onLimit)).map((html) => toMarkdown(`<main>${html}</main>`, url, whole));
}
