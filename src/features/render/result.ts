// Decides whether what the browser handed back may become a page's content.
import type { LoadNote } from '../../core/record.ts';
import type { PageSource, RenderResult } from '../../engine/renderer.ts';
import { htmlReader } from '../../parse/document-readers.ts';
import { scanHtml } from '../../parse/html/scanner.ts';
import { hasPlaceholder, sizesOf } from '../../parse/html/shell.ts';
import type { RenderOutcome } from './browser/browser.ts';
import type { PageRequest } from './browser/protocol.ts';
import { siteOf } from './browser/request-rules.ts';

/** A request that was passed to the crawl. */
export interface Load {
  kind: PageRequest['kind'];
  note: LoadNote;
  /** It failed, and a later try may succeed. */
  isPassing: boolean;
  /** False if the page ended first. */
  hasEnded: boolean;
}

/** A document with less prose than this may be an error message. */
const THIN_BYTES = 200;

const hasFailed = ({ note }: Load): boolean => note.refused !== undefined || (note.status ?? 0) >= 400;

const isNeeded = ({ kind }: Load): boolean => kind === 'script' || kind === 'data';

const isOwnSite = ({ note }: Load, source: PageSource): boolean => siteOf(note.url) === siteOf(source.url);

const failureOf = ({ note }: Load): string =>
  `${note.url.slice(0, 200)} ${note.refused ? `was not loaded: ${note.detail}` : `answered ${note.status}`}`;

/** An empty document shows no more than its shell does, or only boilerplate where there used to be content. */
function isEmptyDocument(bytes: Buffer, source: PageSource): boolean {
  const { needsScript, noindex, links } = htmlReader.parse(bytes, 'text/html; charset=utf-8');
  // Apps say "not found" with noindex, which must remove the stored version.
  if (noindex || (!needsScript && links.length > 0)) return false;
  const text = htmlReader.text({ bytes, charset: 'utf-8' });
  if (text === '') return links.length === 0;
  if (!needsScript) return false;
  const { own, prose } = sizesOf(scanHtml(bytes, false, null));
  if (source.wasRendered && (own === 0 || (prose < THIN_BYTES && hasPlaceholder(text)))) return true;
  return (
    htmlReader.text({ bytes: source.body, charset: source.charset }).includes(text) &&
    links.length <= htmlReader.parse(source.body, null).links.length
  );
}

export function resultOf(page: RenderOutcome, source: PageSource, loads: readonly Load[]): RenderResult {
  if (page.type === 'redirect') {
    // Apps go to an error page when their data fails, and a redirect would remove the stored version.
    const cause = loads.find((load) => load.isPassing && load.hasEnded && isNeeded(load) && isOwnSite(load, source));
    const isRetried = cause && (!source.isLastTry || source.wasRendered);
    return isRetried ? { type: 'retry', detail: failureOf(cause) } : { type: 'redirect', url: page.url };
  }
  if (page.type === 'failed') {
    const awaited = loads.find(({ kind, isPassing }) => kind === 'script' && isPassing);
    return awaited ? { type: 'retry', detail: failureOf(awaited) } : { type: 'unrendered', detail: page.detail };
  }
  const document = { type: 'document', html: page.html } as const;
  const bytes = Buffer.from(page.html);
  const isEmpty = isEmptyDocument(bytes, source);
  const failures = loads.filter((load) => hasFailed(load) && isNeeded(load));
  const isThin = isEmpty || (failures.length > 0 && sizesOf(scanHtml(bytes, false, null)).prose < THIN_BYTES);
  // A page that has its content can do without another site's script, which is mostly for ads or statistics.
  const passing = failures.find((load) => load.isPassing && (isThin || isOwnSite(load, source)));
  if (passing && (!source.isLastTry || isEmpty || (isThin && source.wasRendered))) {
    return { type: 'retry', detail: failureOf(passing) };
  }
  if (!isEmpty) return document;
  const cause = failures[0] ? `, and ${failureOf(failures[0])}` : '';
  return { type: 'unrendered', detail: `its scripts showed nothing${cause}` };
}
