import { hash } from 'node:crypto';
import { messageOf } from '../../core/errors.ts';
import { blocksOf } from './blocks.ts';
import { markHeadings } from './headings.ts';
import { bodyStyleOf, linesOf, markMonospace } from './lines.ts';
import { type PdfText, readPdf } from './read-pdf.ts';
import { readingOrder } from './reading-order.ts';
import { withoutRunningHeads } from './running-heads.ts';
import type { Conversion } from './types.ts';
import { htmlOfHead, htmlOfPage, vocabularyOf } from './write-html.ts';

/** Bounds what the parent process has to hold, whatever the file expands to. */
const MAX_HTML_LENGTH = 15_000_000;
/** What programs write when the author gave no title. */
const NO_TITLE =
  /^(?:untitled\b|microsoft word - |about:blank$)|\.(?:docx?|odt|rtf|tex|dvi|pdf|indd|pptx?|e?ps|html?)$/i;

/** A hash of the pictures, so that a new one counts as a change. They are never packed in with other objects. */
function imagesOf(file: Buffer): string | null {
  const hashes: string[] = [];
  const source = file.toString('latin1');
  const image = /\/Subtype\s{0,8}\/Image\b/g;
  for (let match = image.exec(source); match; match = image.exec(source)) {
    const [start, end] = [source.indexOf('stream', match.index), source.indexOf('endstream', match.index)];
    if (end < 0) break;
    hashes.push(hash('sha256', file.subarray(start, end)));
    image.lastIndex = end;
  }
  return hashes.length > 0 ? hash('sha256', hashes.sort().join()) : null;
}

function problemOf(
  { pages, pageCount, damagedPages }: PdfText,
  kept: number,
  hasImages: boolean,
): Conversion['problem'] {
  const blank = pages.filter(({ spans }) => spans.length === 0).length;
  const some = (count: number): string =>
    `${count.toLocaleString('en')} of this PDF's ${pageCount.toLocaleString('en')} pages`;
  if (damagedPages > 0) return { reason: 'damaged', detail: `${some(damagedPages)} cannot be read` };
  if (kept < pageCount)
    return { reason: 'too-complex', detail: `only the first ${some(kept)} are read, since it is so long` };
  if (blank > pageCount / 2 && hasImages) {
    const which = blank < pageCount ? `${some(blank)} are pictures` : 'this PDF is scanned, or is only pictures';
    return { reason: 'scanned', detail: `${which}, and text in pictures is not read` };
  }
  return blank === pageCount ? { reason: 'no-text', detail: 'this PDF has no text that can be read' } : null;
}

/** Once `hasTime` is false, it reads no further page, and converts those that it has. */
export async function pdfToHtml(file: Buffer, hasTime: () => boolean): Promise<Conversion> {
  let pdf: PdfText;
  try {
    pdf = await readPdf(file, hasTime);
  } catch (error) {
    const problem: Conversion['problem'] =
      (error as Error).name === 'PasswordException'
        ? { reason: 'encrypted', detail: 'this PDF is encrypted, and its text needs a password' }
        : {
            reason: 'damaged',
            detail: `this PDF is damaged, and has no text (${messageOf(error).slice(0, 100).replace(/\.$/, '')})`,
          };
    return { head: '', pages: [], problem };
  }
  markMonospace(pdf.pages.flatMap(({ spans }) => spans));
  const drawn = pdf.pages.map(({ height, spans }) => ({ height, lines: linesOf(spans) }));
  const body = bodyStyleOf(drawn.flatMap(({ lines }) => lines));
  const ordered = withoutRunningHeads(drawn, body).map(readingOrder);
  const largestText = markHeadings(ordered, pdf.bookmarks, body);
  const words = vocabularyOf(ordered.flat());
  const pages: string[] = [];
  let length = 0;
  for (const [i, blocks] of blocksOf(ordered, body).entries()) {
    const html = htmlOfPage(blocks, pdf.pages[i]?.links ?? [], words);
    length += html.length;
    if (length > MAX_HTML_LENGTH) break;
    pages.push(html);
  }
  const title = pdf.title && !NO_TITLE.test(pdf.title) ? pdf.title : (largestText ?? pdf.title);
  const images = imagesOf(file);
  return { head: htmlOfHead({ ...pdf, title, images }), pages, problem: problemOf(pdf, pages.length, images !== null) };
}
