import { markdownShapeOf, type PageMarkdownOptions } from '../../core/page-content.ts';
import type { Page } from '../../core/record.ts';
import type { run } from './markdown-task.ts';

/** For routes: a page's Markdown, made in the page process, since a large page can take seconds. */
export async function markdownApart(page: Page, signal: AbortSignal, shape: PageMarkdownOptions = {}): Promise<string> {
  const { inPageProcess } = await import('../../feature-support/page-process.ts');
  const { url, contentType, charset } = page;
  const job = { url, contentType, charset, bytes: await page.body(), options: markdownShapeOf(shape) };
  return inPageProcess<typeof run>('inspect/markdown-task', job, signal);
}
