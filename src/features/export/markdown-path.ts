import { createHash } from 'node:crypto';
import { decodeEscapes } from '../../url/escapes.ts';

const MAX_FOLDERS = 4;
const HASH_LENGTH = 20;
/** Fixed ranges of long-assigned letters, so that names do not change with the Unicode version. */
const NOT_KEPT = /[^a-z0-9_α-ωа-џא-תء-غف-يअ-हก-ฮぁ-んァ-ヶー一-龥가-힣]+/g;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)/;

function slug(text: string, maxLength: number): string {
  const plain = decodeEscapes(text)
    .normalize('NFD')
    .toLowerCase()
    .replace(/(?<=[a-zα-ω])[\u0300-\u036f]+/g, '')
    .normalize('NFC');
  return plain.replace(NOT_KEPT, '-').replace(/^-/, '').slice(0, maxLength).replace(/-$/, '');
}

const folderName = (name: string): string => (name === '' || WINDOWS_DEVICE.test(name) ? `_${name}` : name);

/**
 * Where a page's Markdown goes, with `/` between names: `example.com/docs/intro-<hash>.md`.
 * The hash of the whole URL keeps files apart, whatever the file system folds. Below the host only files have a dot,
 * so no file has a folder's name. A path is at most 230 characters.
 */
export function markdownPath(url: string): string {
  const { host, pathname, search, hash: route } = new URL(url);
  const segments = `${pathname}${route.replace(/^#!?/, '/')}`.split('/').slice(1);
  const last = (segments.pop() ?? '').replace(/\.(?:x?html?|php|aspx?|jsp)$/i, '');
  const site = host
    .replace(/[^a-z0-9.-]+/g, '_')
    .slice(0, 60)
    .replace(/^[.-]+|\.+$/g, '');
  const folders = segments
    .map((segment) => slug(segment, 24))
    .filter(Boolean)
    .slice(0, MAX_FOLDERS);
  const name = slug(`${last || 'index'}${search}`, 44) || 'page';
  const hash = createHash('sha256').update(url).digest('hex').slice(0, HASH_LENGTH);
  return [...[site, ...folders].map(folderName), `${name}-${hash}.md`].join('/');
}
