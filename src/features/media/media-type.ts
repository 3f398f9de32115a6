import { fileTypeFromBuffer } from 'file-type';
import type { MediaItem } from './types.ts';

export type MediaType = Pick<MediaItem, 'type' | 'extension' | 'kind'>;

/** How many of a file's first bytes `mediaTypeOf` looks at. */
export const MEDIA_HEAD_BYTES = 8192;

const PNG_SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');

const KINDS = new Map<string, MediaType['kind']>([
  ['image', 'images'],
  ['video', 'video'],
  ['audio', 'audio'],
]);

/** Whether the root element is `svg`, after any declaration, comments and doctype. */
function isSvg(head: Uint8Array): boolean {
  const encoding = head[0] === 0xff ? 'utf-16le' : head[0] === 0xfe ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(head);
  const prolog = /\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE\s+svg[^>[]*(?:\[.*?\]\s*)?>/isy;
  let at = 0;
  while (prolog.test(text)) at = prolog.lastIndex;
  return /^<(?:\w+:)?svg[\s/>]/.test(text.slice(at));
}

/** What a file's first bytes say that it is, or null for anything but an image, video or audio. */
export async function mediaTypeOf(bytes: Uint8Array): Promise<MediaType | null> {
  const head = bytes.subarray(0, MEDIA_HEAD_BYTES);
  if (isSvg(head)) return { type: 'image/svg+xml', extension: 'svg', kind: 'images' };
  // The library reads a PNG's chunks, and gives up on damaged ones. Processing is to say that it is corrupt.
  const isPng = PNG_SIGNATURE.equals(head.subarray(0, PNG_SIGNATURE.length));
  const fallback: MediaType | null = isPng ? { type: 'image/png', extension: 'png', kind: 'images' } : null;
  // Some signatures are so short that plain text can start with them: "BMW" is no bitmap.
  if (!head.some((byte) => byte < 0x09 || byte === 0xff)) return fallback;
  // The library would unpack a ZIP archive to tell which sort it is, and none is media.
  if (head[0] === 0x50 && head[1] === 0x4b) return null;
  const found = await fileTypeFromBuffer(head).catch(() => undefined);
  const kind = KINDS.get(found?.mime.split('/')[0] ?? '');
  return found && kind ? { type: found.mime.replace(/;.*/, '').toLowerCase(), extension: found.ext, kind } : fallback;
}
