import { kindOf, mediaTypeOf } from '../../core/content-type.ts';
import { toMarkdown } from '../../parse/markdown/markdown.ts';

/** Runs in the page process, since converting a large page can take seconds. */
export function run({ source, contentType, url }: { source: string; contentType: string | null; url: string }): string {
  const isHtml = kindOf(mediaTypeOf(contentType), Buffer.from(source)) === 'html';
  return isHtml ? toMarkdown(source, url, {}) : source;
}
