// The bytes of each file in a mirror.
import { isAscii } from 'node:buffer';
import { hash as digest } from 'node:crypto';
import { headerValue } from '../../../core/response.ts';
import { decodeText } from '../../../parse/charset.ts';
import { decodeCss } from '../../../parse/css/references.ts';
import type { OnLimit } from '../../../parse/dom/walk-html.ts';
import { type BodySource, decodedBody, readResponse, withBody } from '../../../store/read/bodies.ts';
import type { Folder } from '../../export/index.ts';
import type { Locator } from './locator.ts';
import { ENTRY_PAGE, relativeUrl } from './names.ts';
import type { PlannedFile } from './plan.ts';
import { cssTemplate, htmlTemplate } from './rewrite.ts';

export interface FileContent {
  /** The SHA-256 of its bytes, in hex. */
  hash: string;
  size: number | null;
  writeTo(folder: Folder, path: string): Promise<void>;
}

const DECLARES_UTF8 = /<meta\s[^>]*charset\s*=\s*["']?utf-8/i;
const SNIFFED_CHARACTERS = 500;

export const contentOfBytes = (bytes: Buffer): FileContent => ({
  hash: digest('sha256', bytes, 'hex'),
  size: bytes.length,
  writeTo: (folder, path) => folder.write(path, bytes),
});

/** A file has no header to name its encoding, and a byte order mark outranks whatever the text declares. */
function asUtf8(text: string, isDeclared: boolean): FileContent {
  const bytes = Buffer.from(text);
  return contentOfBytes(isDeclared || isAscii(bytes) ? bytes : Buffer.concat([Buffer.from('\ufeff'), bytes]));
}

/** Such a body is read only if it has to be written, and may be of any size. */
function contentAsStored(source: BodySource, { hash, size }: PlannedFile): FileContent {
  const writeTo: FileContent['writeTo'] = (folder, path) =>
    withBody(source, hash, async (store, location) => {
      const { head, body } = await store.openBody(location);
      // A failure is met when the body is read, which may be after it happens.
      body.on('error', () => {});
      try {
        const isCoded = headerValue(head.headers, 'content-encoding') !== null;
        await folder.write(path, isCoded ? decodedBody(await store.read(location)) : body);
      } finally {
        body.destroy();
      }
    });
  return { hash, size, writeTo };
}

export async function contentOf(
  source: BodySource,
  locator: Locator,
  file: PlannedFile,
  onLimit: OnLimit,
): Promise<FileContent> {
  const isCss = file.contentType?.startsWith('text/css');
  if (!isCss && !file.contentType?.includes('html')) return contentAsStored(source, file);
  const response = await readResponse(source, file.hash);
  const body = decodedBody(response);
  if (isCss) {
    const css = decodeCss(body, response.headers);
    return asUtf8(await locator.write(file, cssTemplate(css), onLimit), false);
  }
  const charset = file.charset ?? 'utf-8';
  const html = await locator.write(file, htmlTemplate(decodeText(body, charset), file.isRendered === 1), onLimit);
  return asUtf8(
    html,
    charset === 'utf-8' && file.isRendered === 0 && DECLARES_UTF8.test(html.slice(0, SNIFFED_CHARACTERS)),
  );
}

export const ENTRY_SIGNATURE =
  '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="treadlight">\n';

/** A page that links to where the crawl began. */
export function entryPage(pages: readonly PlannedFile[]): FileContent {
  const text = (url: string): string => url.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const items = pages.map(({ path, url }) => `<li><a href="${relativeUrl(ENTRY_PAGE, path)}">${text(url)}</a></li>\n`);
  return contentOfBytes(Buffer.from(`${ENTRY_SIGNATURE}<title>Mirror</title>\n<ul>\n${items.join('')}</ul>\n`));
}
