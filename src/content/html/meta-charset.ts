import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { RAW_TEXT, TAG, TRAITS } from './elements.ts';
import { findByte, findRawTextEnd, skipDeclaration } from './skip.ts';
import { BANG, byteAt, isLetter, LESS_THAN, QUESTION_MARK, SLASH } from './syntax.ts';
import { ATTRIBUTE, TagReader } from './tag-reader.ts';

/** The standard's prescan. Browsers also obey a later declaration while they are still in the head. */
const PRESCAN_BYTES = 1024;
const MAX_HEAD_BYTES = 256 * 1024;
const CHARSET_IN_CONTENT = /charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))/i;
const XML_DECLARATION = /^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']/;

/** The encoding that the first usable `meta` element names. */
export function metaCharset(body: Buffer): string | null {
  const bytes = body.subarray(0, MAX_HEAD_BYTES);
  const tag = new TagReader(bytes);
  let inBody = false;
  for (let at = findByte(bytes, LESS_THAN, 0); at < bytes.length; at = findByte(bytes, LESS_THAN, at)) {
    if (inBody && at > PRESCAN_BYTES) break;
    const next = byteAt(bytes, at + 1);
    const nameStart = next === SLASH ? at + 2 : at + 1;
    if (!isLetter(byteAt(bytes, nameStart))) {
      at = next === BANG || next === QUESTION_MARK || next === SLASH ? skipDeclaration(bytes, at) : at + 1;
      continue;
    }
    at = tag.read(nameStart);
    if (at < 0) break;
    if (next === SLASH) continue;
    const charset = tag.id === TAG.meta ? declaredBy(tag) : null;
    if (charset !== null) return charset;
    inBody ||= tag.id === TAG.body;
    if (at > PRESCAN_BYTES && (TRAITS[tag.id] as number) & RAW_TEXT) at = findRawTextEnd(bytes, tag.id, at);
  }
  return null;
}

/** The encoding that an XML declaration names. */
export function xmlCharset(body: Buffer): string | null {
  return fromLabel(XML_DECLARATION.exec(body.toString('latin1', 0, PRESCAN_BYTES))?.[1]);
}

function declaredBy(meta: TagReader): string | null {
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
