import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { coreFor } from './core.ts';
import { ATTRIBUTE, type Tag } from './tag.ts';

const MAX_DECLARATION_BYTES = 1024;
const MAX_HEAD_BYTES = 256 * 1024;
const CHARSET_IN_CONTENT = /charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))/i;
const XML_DECLARATION = /^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']/;

/** The encoding that the first usable `meta` element names. */
export function metaCharset(body: Buffer): string | null {
  const bytes = body.subarray(0, MAX_HEAD_BYTES);
  const core = coreFor(bytes.length);
  core.run.startPrescan(core.load(bytes));
  for (let present = core.run.nextMeta(); present >= 0; present = core.run.nextMeta()) {
    core.tag.present = present;
    const charset = declaredBy(core.tag);
    if (charset !== null) return charset;
  }
  return null;
}

/** The encoding that an XML declaration names. */
export function xmlCharset(body: Buffer): string | null {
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
