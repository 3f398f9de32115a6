// Recognises a page whose content is left to its scripts, although it has a menu, a footer or a heading of its own.
import { BOILERPLATE, KIND_BITS, KIND_MASK, PROSE } from './layout.ts';
import type { PageText } from './scanner.ts';

/** Room for a notice about cookies and a legal footer. A page with more prose is not looked at further. */
const MAX_PROSE_BYTES = 1000;
/** Room for menus that are not marked as such. */
const MAX_OWN_BYTES = 4000;
/** A script that writes into a page with more prose than this only adds to it. */
const MAX_WRITTEN_PROSE_BYTES = 200;
const MAX_MARKUP_BYTES = 2 ** 19;

const WAITING =
  'loading|please wait|one moment|wird geladen|lädt|laden|chargement|cargando|carregando|caricamento|загрузка|' +
  'ładowanie|yükleniyor|加载中|正在加载|載入中|読み込み中|로딩 ?중';
/** "Loading", or a few words that start so and end in dots; or a template that was not filled in. */
const PLACEHOLDER = new RegExp(
  `(?:^| )(?:${WAITING})(?: [^\\n]{0,40}?)? ?(?:…|\\.\\.\\.)|^(?:${WAITING})[.!]?$|^\\{\\{[^\\n]{1,60}\\}\\}$`,
  'im',
);
/** The element that a framework draws into, with nothing in it but a spinner. */
const EMPTY_MOUNT =
  /<(?:main|app-root|(?:div|section)\s[^<>]{0,200}?(?<=\s)id=["']?_{0,3}(?:root|app|next|nuxt|gatsby|svelte|react-root|q-app|main|content)(?=["'\s>]))(?:[\s"'][^<>]{0,200})?>\s{0,200}(?:<(div|span)\b[^<>]{0,200}>\s{0,200}<\/\1>\s{0,200})?<\/(?:main|app-root|div|section)>/i;

export const hasPlaceholder = (text: string): boolean => PLACEHOLDER.test(text);

/** How many bytes of a page's text are outside its menus, and how many of those are prose. */
export function sizesOf({ runs }: PageText): { own: number; prose: number } {
  const sizes = { own: 0, prose: 0 };
  for (const [at, run] of runs.entries()) {
    const size = (run >>> KIND_BITS) - ((runs[at - 1] ?? 0) >>> KIND_BITS);
    if ((run & KIND_MASK) !== BOILERPLATE) sizes.own += size;
    if ((run & KIND_MASK) === PROSE) sizes.prose += size;
  }
  return sizes;
}

/** For a page that runs a script. Nearly every page is ruled out by its first few paragraphs. */
export function isShellWithBoilerplate({ bytes, runs }: PageText, markup: Buffer, noscriptBytes: number): boolean {
  const own: [number, number][] = [];
  let ownBytes = -noscriptBytes;
  let proseBytes = -noscriptBytes;
  let start = 0;
  for (const run of runs) {
    const end = run >>> KIND_BITS;
    if ((run & KIND_MASK) !== BOILERPLATE) {
      own.push([start, end]);
      ownBytes += end - start;
    }
    if ((run & KIND_MASK) === PROSE) proseBytes += end - start;
    if (proseBytes > MAX_PROSE_BYTES || ownBytes > MAX_OWN_BYTES) return false;
    start = end;
  }
  const ownText = own.map(([from, to]) => bytes.toString('utf8', from, to)).join('\n');
  // Each run may end in a line feed.
  if (ownBytes <= own.length || hasPlaceholder(ownText)) return true;
  const source = markup.toString('latin1', 0, MAX_MARKUP_BYTES);
  return EMPTY_MOUNT.test(source) || (proseBytes <= MAX_WRITTEN_PROSE_BYTES && source.includes('document.write('));
}
