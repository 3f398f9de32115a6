import { kindOf, mediaTypeOf } from '../../core/content-type.ts';
import { decodeText } from '../../parse/charset.ts';
import { htmlReader, readerFor } from '../../parse/document-readers.ts';
import { toMarkdown } from '../../parse/markdown/markdown.ts';
import { differingParts } from '../history/markup-diff.ts';
import { textDiff } from '../history/text-diff.ts';
import { parseHtml } from './parse.ts';

export interface PageBody {
  bytes: Buffer;
  contentType: string | null;
  charset: string;
}

const readerOf = ({ bytes, contentType }: PageBody): ReturnType<typeof readerFor> =>
  readerFor(mediaTypeOf(contentType), bytes);
const textOf = (body: PageBody): string => readerOf(body)?.text(body) ?? '';
const htmlOf = (body: PageBody): string => (readerOf(body) === htmlReader ? decodeText(body.bytes, body.charset) : '');

/** Work on a page that can take seconds. Each task takes and gives only what can pass between processes. */
export const PAGE_TASKS = {
  /** As JSON, so that the server does not build the links a second time. */
  parse: ({ html, url }: { html: string; url: string }): string => JSON.stringify(parseHtml(html, url)),

  markdown({ source, contentType, url }: { source: string; contentType: string | null; url: string }): string {
    const isHtml = kindOf(mediaTypeOf(contentType), Buffer.from(source)) === 'html';
    return isHtml ? toMarkdown(source, url, {}) : source;
  },

  diff(job: { before: PageBody; after: PageBody; labels: { before: string; after: string } }): {
    diff: string;
    parts: string[];
  } {
    const diff = textDiff(textOf(job.before), textOf(job.after), job.labels);
    return { diff, parts: diff === '' ? differingParts(htmlOf(job.before), htmlOf(job.after)) : [] };
  },
};
