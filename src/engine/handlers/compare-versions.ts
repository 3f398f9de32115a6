import { mediaTypeOf } from '../../core/content-type.ts';
import { orNull } from '../../core/errors.ts';
import { MAX_URL_CHARACTERS_PER_PAGE } from '../../core/limits.ts';
import { headerValue } from '../../core/response.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { decodeText } from '../../parse/charset.ts';
import { htmlReader } from '../../parse/document-readers.ts';
import type { ParsedDocument } from '../../parse/read-page.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { hasRoute } from '../../url/routes.ts';
import type { PageStep, VisitContext } from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import { baseOf, linkParserOf } from './page-links.ts';

// `urls.text_hash` is a mark and the two hashes of the latest reply. The mark says whether that reply, whose validators
// the row holds, had the stored bytes or only the same content. The first release wrote no mark and hashed less.
// Hashes that are made in a new way need new marks, or every page would seem to have changed.
const SAME_BYTES = '=';
const SAME_CONTENT = '~';
/** Both sides of a comparison get the same base, so it need not be the page's. */
const ANY_BASE = 'http://base.invalid/';
/** Parsing rounds these. */
const LONG_NUMBER = /(?<=[:,[]\s{0,64}-?)\d{16,}/g;

/** A truncated body gets no hashes, so that the whole one replaces it even if the missing part says nothing. */
export function textHashOf({ fingerprint }: ParsedDocument, hasStoredBytes: boolean, truncated: boolean): string {
  if (truncated) return SAME_BYTES;
  return `${hasStoredBytes ? SAME_BYTES : SAME_CONTENT}${fingerprint.textHash}.${fingerprint.markupHash}`;
}

const isMarked = (textHash: string): boolean => textHash.startsWith(SAME_BYTES) || textHash.startsWith(SAME_CONTENT);

/** Drops validators of a reply that may differ from the stored body in a way that counts, since a 304 would hide that for good. */
export function dropUnsafeValidators(task: Task, { changes }: Settings): void {
  const { textHash } = task;
  if (task.kind !== 'page' || textHash === null) return;
  const isSafe = changes === 'bytes' ? textHash.startsWith(SAME_BYTES) : isMarked(textHash);
  // The routes of a page share one reply, which must therefore be whole.
  if (isSafe && !hasRoute(task.url)) return;
  task.etag = null;
  task.lastModified = null;
}

/** Data can name a term by its fragment, so there only session ids and tracking parameters are left out. */
function comparableValue(value: string): string {
  const key = /^(?:https?:\/)?\/\S+$/.test(value) ? parseUrl(value, ANY_BASE)?.key : undefined;
  return key === undefined ? value : key + value.replace(/^[^#]*/, '');
}

function comparableJson(source: string): string {
  const normalize = (_: string, value: unknown): unknown => {
    if (typeof value === 'string') return comparableValue(value);
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return orNull(() => JSON.stringify([JSON.parse(source), source.match(LONG_NUMBER)?.sort()], normalize)) ?? source;
}

/** What `markupHash` covers, in a form that does not depend on how URLs and JSON are spelt. */
function comparableMarkup(visit: VisitContext, parsed: ParsedDocument): string {
  const base = baseOf(visit, parsed).url;
  // Many links under a long base would cost far more than the page's size. Past this, they are compared as written.
  let charactersLeft = MAX_URL_CHARACTERS_PER_PAGE;
  const keyOf = (href: string): string => {
    const target = charactersLeft > 0 ? linkParserOf(visit)(href, base, parsed.charset) : null;
    charactersLeft -= target?.url.length ?? 0;
    return target?.key ?? href.replace(/^\s*javascript:.*/is, '');
  };
  const { canonical, links, properties, jsonLd } = parsed;
  return JSON.stringify([
    canonical && keyOf(canonical),
    links.map(keyOf),
    properties.map(comparableValue),
    jsonLd.map((bytes) => comparableJson(bytes.toString())),
  ]);
}

/**
 * Whether an HTML page or a PDF whose bytes differ from its stored version still says the same.
 * The stored body is read only when the hashes cannot tell, which overwrites the shingles and pieces of `parsed`.
 */
export async function hasSameContent(
  visit: VisitContext,
  parsed: ParsedDocument,
  findings: readonly ReturnType<PageStep>[],
): Promise<boolean> {
  const { task } = visit;
  // The content of a page that needs JavaScript is in its scripts, which are not compared.
  if (parsed.needsScript) return false;
  const { textHash, markupHash } = parsed.fingerprint;
  if (task.textHash !== null && isMarked(task.textHash)) {
    const [storedText, storedMarkup] = task.textHash.slice(1).split('.');
    if (storedText !== textHash) return false;
    if (storedMarkup === markupHash && findings.length === 0) return true;
  }
  const stored = await visit.readStored();
  if (!stored) return false;
  const type = headerValue(stored.headers, 'content-type');
  if (!htmlReader.accepts(mediaTypeOf(type), stored.body)) return false;
  const old = htmlReader.parse(stored.body, type);
  if (old.fingerprint.textHash !== textHash) return false;
  if (old.fingerprint.markupHash !== markupHash && comparableMarkup(visit, old) !== comparableMarkup(visit, parsed))
    return false;
  if (findings.length === 0) return true;
  const html = decodeText(stored.body, old.charset);
  return visit.pageSteps.every((step, i) => step(visit, html).comparable() === findings[i]?.comparable());
}
