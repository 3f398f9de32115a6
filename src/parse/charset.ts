import { isAscii, isUtf8 } from 'node:buffer';
import { getBOMEncoding, legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { isXhtml } from '../core/content-type.ts';
import { ATTRIBUTE, type Tag } from './html/tag.ts';
import { scannerFor } from './html/wasm-scanner.ts';

const MAX_DECLARATION_BYTES = 1024;
const MAX_HEAD_BYTES = 256 * 1024;
const CHARSET_IN_CONTENT = /charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))/i;
const XML_DECLARATION = /^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']/;
const CHARSET_PARAMETER = /;\s*charset\s*=\s*["']?([^\s"';,]*)/i;
/** Encodings in which bytes below 0x80 need not stand for ASCII. */
const NOT_ASCII_BASED = new Set(['utf-16le', 'utf-16be', 'iso-2022-jp', 'replacement']);

/** The WHATWG name of a body's encoding: by its byte order mark, the header, its own declaration, or its bytes. */
export function detectCharset(body: Buffer, kind: 'html' | 'text', contentTypeHeader: string | null): string {
  const stated = getBOMEncoding(body) ?? headerCharset(contentTypeHeader) ?? unmarkedUtf16(body);
  if (stated !== null) return stated;
  if (isXhtml(contentTypeHeader)) return xmlCharset(body) ?? metaCharset(body) ?? 'utf-8';
  const declared = (kind === 'html' ? metaCharset(body) : null) ?? xmlCharset(body);
  return declared ?? (looksLikeUtf8(body) ? 'utf-8' : 'windows-1252');
}

/** Bytes that the encoding lacks become U+FFFD. A byte order mark outranks `charset`, and is dropped. */
export function decodeText(body: Buffer, charset: string): string {
  return legacyHookDecode(body, normalizeEncoding(charset) ?? 'utf-8');
}

/** The body as UTF-8 without a byte order mark; not copied when it is that already. */
export function asUtf8(body: Buffer, charset: string): Buffer {
  const marked = getBOMEncoding(body);
  if (marked === 'utf-8') return body.subarray(3);
  const readable = marked === null && (charset === 'utf-8' || (!NOT_ASCII_BASED.has(charset) && isAscii(body)));
  return readable ? body : Buffer.from(decodeText(body, charset));
}

function headerCharset(header: string | null): string | null {
  const label = CHARSET_PARAMETER.exec(header ?? '')?.[1];
  return label === undefined ? null : normalizeEncoding(label);
}

function unmarkedUtf16(body: Buffer): string | null {
  if (body.length < 4) return null;
  if (body[0] === 0x3c && body[1] === 0 && body[2] !== 0 && body[3] === 0) return 'utf-16le';
  return body[0] === 0 && body[1] === 0x3c && body[2] === 0 && body[3] !== 0 ? 'utf-16be' : null;
}

function looksLikeUtf8(body: Buffer): boolean {
  if (isAscii(body)) return false;
  if (isUtf8(body)) return true;
  // A truncated body may end inside a character.
  const whole = body.subarray(0, Math.max(0, body.length - 3));
  const lastLead = body.subarray(whole.length).findLastIndex((byte) => byte >= 0xc2);
  const kept = body.subarray(0, whole.length + lastLead);
  return lastLead >= 0 && !isAscii(kept) && isUtf8(kept);
}

/** The encoding that the first usable `meta` element names. */
function metaCharset(body: Buffer): string | null {
  const bytes = body.subarray(0, MAX_HEAD_BYTES);
  const scanner = scannerFor(bytes.length);
  scanner.wasm.startPrescan(scanner.load(bytes));
  for (let present = scanner.wasm.nextMeta(); present >= 0; present = scanner.wasm.nextMeta()) {
    scanner.tag.present = present;
    const charset = declaredBy(scanner.tag);
    if (charset !== null) return charset;
  }
  return null;
}

/** The encoding that an XML declaration names. */
function xmlCharset(body: Buffer): string | null {
  return fromLabel(XML_DECLARATION.exec(body.toString('latin1', 0, MAX_DECLARATION_BYTES))?.[1]);
}

function declaredBy(meta: Tag): string | null {
  const label = meta.get(ATTRIBUTE.charset);
  if (label !== null) return fromLabel(label);
  if (meta.get(ATTRIBUTE.httpEquiv)?.toLowerCase() !== 'content-type') return null;
  const match = CHARSET_IN_CONTENT.exec(meta.get(ATTRIBUTE.content) ?? '');
  return fromLabel(match?.[1] ?? match?.[2] ?? match?.[3]);
}

function fromLabel(label: string | undefined): string | null {
  const charset = label === undefined ? null : normalizeEncoding(label);
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  if (charset === 'utf-16le' || charset === 'utf-16be') return 'utf-8';
  return charset === 'x-user-defined' ? 'windows-1252' : charset;
}
