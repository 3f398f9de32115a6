import { isUtf8 } from 'node:buffer';

export type BodyKind = 'html' | 'text' | 'other';

const XHTML = 'application/xhtml+xml';
const ESSENCE = /^\s*([\w!#$%&'*+.^`|~-]{1,127}\/[\w!#$%&'*+.^`|~-]{1,127})(?:$|[\s;])/;
const REGISTERED_KINDS = /^(?:application|audio|font|haptics|image|message|model|multipart|text|video)\//;
/** What servers send when they do not know. */
const UNINFORMATIVE = /^application\/(?:octet-stream|(?:x-)?unknown(?:-content-type)?|x-httpd-php|x?html)$/;
const PDF_TYPE = /^application\/(?:(?:x-)?pdf|acrobat)$/;
/** What servers send to have a browser save a file. */
const DOWNLOAD_TYPE = /^application\/(?:x-|force-)?download$/;
const JSON_TYPE = /^application\/(?:.+\+)?json$/;
const SNIFFED_BYTES = 1445;
const PROLOGUE = /^\s*(?:<\?xml[^>]*>\s*)?(?:<!--[\s\S]*?-->\s*)?/;
const HTML_OPENING =
  /^<(?:!--|(?:!doctype\s+html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p|meta|link|base|frameset)[\s/>])/i;
const BINARY_SIGNATURE =
  /^(?:%PDF-|%!PS-Adobe-|GIF8[79]a|\x89PNG|\xff\xd8\xff|PK\p{Cc}{2}|\p{Cc}\x8b\p{Cc}|RIFF.{4}(?:WEBP|WAVE|AVI ))/su;
/** In random bytes one in ten is such a control; sloppy pages have a stray few. */
const MAX_CONTROL_SHARE = 0.03;

/** The essence of a Content-Type header, such as `text/html`. Of repeated values the last usable one counts. */
export function mediaTypeOf(contentTypeHeader: string | null): string | null {
  let mediaType: string | null = null;
  for (const value of contentTypeHeader?.replace(/"[^"]*"/g, '').split(',') ?? []) {
    const essence = ESSENCE.exec(value)?.[1];
    if (essence !== undefined && essence !== '*/*') mediaType = essence.toLowerCase();
  }
  return mediaType;
}

export function isXhtml(contentTypeHeader: string | null): boolean {
  return contentTypeHeader !== null && /xhtml/i.test(contentTypeHeader) && mediaTypeOf(contentTypeHeader) === XHTML;
}

/** Whether a body of this type is worth downloading to see if it is a page. */
export function mayBePage(mediaType: string | null): boolean {
  if (mediaType === null || mediaType === XHTML || mediaType.startsWith('text/')) return true;
  return UNINFORMATIVE.test(mediaType) || !REGISTERED_KINDS.test(mediaType);
}

export const isJson = (mediaType: string | null): boolean => JSON_TYPE.test(mediaType ?? '');

/** Whether a PDF is ever sent as this type. */
export const mayBePdf = (mediaType: string | null): boolean =>
  mayBePage(mediaType) || PDF_TYPE.test(mediaType ?? '') || DOWNLOAD_TYPE.test(mediaType ?? '');

export const isPdf = (mediaType: string | null, body: Buffer): boolean =>
  PDF_TYPE.test(mediaType ?? '') ||
  (body[0] === 0x25 && body.toString('latin1', 0, 5) === '%PDF-' && mayBePdf(mediaType));

/** Whether a stored body of this type is worth reading to see if it has text. */
export const mayHaveText = (mediaType: string | null): boolean => mayBePdf(mediaType) || isJson(mediaType);

/** What a body is, by its stated type and its first bytes. */
export function kindOf(mediaType: string | null, body: Buffer): BodyKind {
  if (!mayBePage(mediaType)) return 'other';
  const head = headOf(body);
  if (BINARY_SIGNATURE.test(head)) return 'other';
  const statedHtml = mediaType === 'text/html' || mediaType === XHTML;
  // Other text types, such as Markdown, may well begin with a tag.
  const sniffed = statedHtml || mediaType === null || mediaType === 'text/plain' || !mediaType.startsWith('text/');
  if (sniffed && HTML_OPENING.test(head.replace(PROLOGUE, ''))) return 'html';
  if (looksBinary(head)) return 'other';
  if (statedHtml || (sniffed && mediaType !== 'text/plain' && /^\s*<!--/.test(head))) return 'html';
  return mediaType === 'application/octet-stream' ? 'other' : 'text';
}

export const isUntypedText = (mediaType: string | null, body: Buffer): boolean =>
  mediaType === 'application/octet-stream' && body.length > 0 && kindOf('text/plain', body) === 'text' && isUtf8(body);

/** The first bytes as characters, enough to recognise ASCII in any encoding. */
function headOf(body: Buffer): string {
  const head = body.toString('latin1', 0, SNIFFED_BYTES);
  if (head.startsWith('\xef\xbb\xbf')) return head.slice(3);
  const littleEndian = head.startsWith('\xff\xfe') || head.startsWith('<\0');
  if (!littleEndian && !head.startsWith('\xfe\xff') && !head.startsWith('\0<')) return head;
  const units = Buffer.from(head.slice(0, head.length & ~1), 'latin1');
  return (littleEndian ? units : units.swap16()).toString('utf16le').replace(/^\ufeff/, '');
}

function looksBinary(head: string): boolean {
  let controls = 0;
  for (let at = 0; at < head.length; at++) {
    const code = head.charCodeAt(at);
    if (code < 0x20 && code !== 0x1b && (code < 0x09 || code > 0x0d)) controls++;
  }
  return controls > 1 + head.length * MAX_CONTROL_SHARE;
}
