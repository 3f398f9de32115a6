// The path that a URL asks for in a mirror. Every name is valid on Windows, macOS and Linux, and is neither . nor ..
import { hash } from 'node:crypto';
import { decodeEscapes } from '../../../url/escapes.ts';

export interface WantedPath {
  /** With `/` between its names. */
  path: string;
  /** Who keeps a path that several URLs want: 0 if it is the URL's own, 1 if it was completed, 2 if something was lost. */
  rank: number;
}

export const ENTRY_PAGE = 'index.html';
export const LOSSY = 2;
/** Leaves room for a suffix, and for the folder's own path, within the 260 characters of Windows. */
const MAX_PATH_LENGTH = 180;
/** Leaves room for a suffix within 255 bytes. */
const MAX_NAME_BYTES = 180;
const KEPT_OF_A_LONG_NAME = 40;
const SUFFIX_LENGTH = 8;
/** `~1` could be the short name of another file, and macOS ignores invisible characters or refuses unassigned ones. */
const UNSAFE = /[<>:"/\\|?*\p{C}\p{Zl}\p{Zp}]|~(?=\d)|^ |[. ]$/gu;
/** Devices of Windows, a folder that Git would take its commands from, and the names of our own files. */
const RESERVED = /^(?:(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)|\.git$|\.treadlight)/i;

/** On disk only the extension tells a browser what a file is. It sniffs the other images, fonts and media. */
const EXTENSIONS: [type: RegExp, fitting: RegExp, added: string][] = [
  [/^application\/xhtml/, /\.(?:xhtml|xht|html?)$/i, '.xhtml'],
  [/html/, /\.html?$/i, '.html'],
  [/^text\/css/, /\.css$/i, '.css'],
  [/(?:java|ecma)script/, /\.[mc]?js$/i, '.js'],
  [/^image\/svg/, /\.svg$/i, '.svg'],
  [/^application\/pdf/, /\.pdf$/i, '.pdf'],
];

function safeName(name: string): string {
  const safe = name.replace(UNSAFE, '_') || '_';
  return RESERVED.test(safe) ? `_${safe}` : safe;
}

function splitExtension(name: string): [stem: string, extension: string] {
  const at = name.search(/(?<=[^/])\.[a-z\d]{1,8}$/i);
  return at < 0 ? [name, ''] : [name.slice(0, at), name.slice(at)];
}

function extensionFor(name: string, contentType: string | null): string {
  const [, fitting, added = ''] = EXTENSIONS.find(([type]) => type.test(contentType ?? '')) ?? [];
  if (fitting) return fitting.test(name) ? '' : added;
  // A text that is named like a page would run as one.
  return /\.x?html?$/i.test(name) ? (contentType?.startsWith('text/') ? '.txt' : '.bin') : '';
}

/** `attempt` counts up from 0 while the result is taken. */
export function withSuffix(path: string, url: string, attempt = 0): string {
  const [stem, extension] = splitExtension(path);
  return `${stem}-${hash('sha256', `${attempt} ${url}`, 'hex').slice(0, SUFFIX_LENGTH)}${extension}`;
}

const cut = (name: string): string => safeName(name.slice(0, KEPT_OF_A_LONG_NAME));

function shortened(names: string[], url: string): string {
  const [stem, extension] = splitExtension(names.at(-1) as string);
  return withSuffix([...names.slice(0, -1).slice(0, 3).map(cut), cut(stem) + extension].join('/'), url);
}

export function wantedPath(url: string, contentType: string | null): WantedPath {
  const { host, pathname, search, hash: route } = new URL(url);
  const own = pathname.split('/').slice(1).map(decodeEscapes);
  const last = own.pop() as string;
  const file = (last || 'index') + extensionFor(last, contentType);
  const site = safeName(host);
  const names = [site === ENTRY_PAGE ? `_${site}` : site, ...own.map(safeName), safeName(file)];
  const path = names.join('/');
  if (path.length > MAX_PATH_LENGTH || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES))
    return { path: shortened(names, url), rank: LOSSY };
  const isLossy = search !== '' || route !== '' || [...own, file].some((name, i) => name !== names[i + 1]);
  return { path, rank: isLossy ? LOSSY : Number(file !== last) };
}

/** Equal for paths that some file system takes for the same. */
export const folded = (path: string): string => path.toLowerCase().toUpperCase().toLowerCase().normalize('NFKD');

/** Whether a path from a file in the mirror is one that could have been written. */
export const isMirrorPath = (path: string): boolean => path.split('/').every((name) => name === safeName(name));

/** The reference that leads from one file of the mirror to another. */
export function relativeUrl(from: string, to: string): string {
  const [folders, target] = [from.split('/').slice(0, -1), to.split('/')];
  let shared = 0;
  while (shared < folders.length && shared < target.length - 1 && folders[shared] === target[shared]) shared++;
  return '../'.repeat(folders.length - shared) + target.slice(shared).map(encodeURIComponent).join('/');
}
