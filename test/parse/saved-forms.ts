import { gzipSync } from 'node:zlib';

const utf16 = (text) => Buffer.from(text, 'utf16le');

/** The same text as different programs save it. It must keep to Latin-1. */
export const SAVED_FORMS = Object.entries({
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a mark': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE with a mark': (text) => utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'UTF-16BE with a mark': (text) => utf16(`\ufeff${text}`).swap16(),
  'UTF-16LE': utf16,
  'UTF-16BE': (text) => utf16(text).swap16(),
  'windows-1252': (text) => Buffer.from(text, 'latin1'),
  CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  CR: (text) => Buffer.from(text.replaceAll('\n', '\r')),
  'no last line end': (text) => Buffer.from(text.trimEnd()),
  'a DOS end mark': (text) => Buffer.from(`${text.trimEnd()}\x1a`),
  'gzipped UTF-16': (text) => gzipSync(utf16(`\ufeff${text}`)),
  'two gzip members': (text) => Buffer.concat([gzipSync(text.slice(0, 9)), gzipSync(text.slice(9))]),
});

export async function* inChunks(content, size = 65_536) {
  const bytes = Buffer.from(content);
  for (let offset = 0; offset < bytes.length; offset += size) yield bytes.subarray(offset, offset + size);
}
