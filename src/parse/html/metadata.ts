import { decodeHTML } from 'entities/decode';
import { MAX_DESCRIPTION_LENGTH, MAX_LINKS_PER_PAGE, MAX_TITLE_LENGTH, MAX_URL_LENGTH } from '../../core/limits.ts';
import { AI_PURPOSES, type PurposeSet } from '../../core/purposes.ts';
import { detached, storableText } from '../../core/text.ts';
import { META, type PageSignal, pageSignal, refusedByReservation, TDM_RESERVATION } from '../opt-outs/page-signals.ts';
import { TAG } from './elements.ts';
import { addDirectives, ROBOTS_TOKEN, type RobotsDirectives } from './robots-rules.ts';
import { type PageText, stringOf } from './scanner.ts';
import { isShellWithBoilerplate } from './shell.ts';
import { ATTRIBUTE, type Tag } from './tag.ts';
import type { ScanListener } from './wasm-scanner.ts';

const MAX_LANGUAGE_LENGTH = 64;
/** Room for "Loading, please wait". */
const MAX_PLACEHOLDER_BYTES = 32;
/** Room for a paragraph that asks for JavaScript. */
const MAX_NOTICE_BYTES = 400;
const SPACES = /[\t\n\f\r ]+/g;
export const JSON_LD = /^\s*application\/ld\+json\s*(?:;|$)/i;
/** Some frameworks pass these in a `property`, with a new value in each reply. The French "annonce" is no token. */
const TOKEN_PROPERTY = /(?<!an|[eé])nonce|[cx]srf/i;
const REFRESH_PREFIX = /^\s*[\d.]+(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?/i;

/** What a document says about itself. A new one says nothing. */
export class Metadata {
  title: string | null = null;
  description: string | null = null;
  language: string | null = null;
  /** As written, like `base` and `links`: character references are decoded, but nothing is resolved. */
  canonical: string | null = null;
  base: string | null = null;
  hasScript = false;
  noindex = false;
  nofollow = false;
  /** Its meta tags that refuse a use, or lift a TDM reservation: one for each name. */
  readonly signals: PageSignal[] = [];
  /** In document order, and at most MAX_LINKS_PER_PAGE. */
  readonly links: string[] = [];
  /** Whether links past that limit were left out. */
  hasMoreLinks = false;
  /** The name and the value, in turn, of each `meta` or `link` element that has a `property` or an `itemprop`. */
  readonly properties: string[] = [];
  /** The UTF-8 of each block of JSON-LD. Most pages are never compared, so it is not decoded here. */
  readonly jsonLd: Buffer[] = [];
}

/** Fills in a page's `Metadata`. Every string is decoded afresh from bytes, so none keeps the page alive. */
export class MetadataReader implements ScanListener {
  readonly found = new Metadata();
  private scriptType = '';
  private hasTitle = false;
  private hasVisibleLink = false;
  private noscriptBytes = 0;

  takeElement(tag: Tag, inNoscript: boolean): void {
    switch (tag.id) {
      case TAG.a:
      case TAG.area:
        this.addLink(tag.get(ATTRIBUTE.href) ?? (tag.isForeign ? tag.get(ATTRIBUTE.xlinkHref) : null), !inNoscript);
        break;
      case TAG.frame:
      case TAG.iframe:
        this.addLink(tag.get(ATTRIBUTE.src), !inNoscript);
        break;
      case TAG.link:
        this.takeLink(tag);
        this.takeProperty(tag, ATTRIBUTE.href);
        break;
      case TAG.meta:
        this.takeMeta(tag);
        this.takeProperty(tag, ATTRIBUTE.content);
        break;
      case TAG.base:
        // Truncated where it is already too long to use, so that its length does not multiply the cost of each link.
        this.found.base ??= tag.get(ATTRIBUTE.href)?.slice(0, MAX_URL_LENGTH + 1) ?? null;
        break;
      case TAG.html:
        this.found.language ??= tidy(tag.get(ATTRIBUTE.lang) ?? '', MAX_LANGUAGE_LENGTH);
        break;
      case TAG.script:
        this.scriptType = tag.get(ATTRIBUTE.type) ?? '';
        this.found.hasScript ||= /^$|script|module/i.test(this.scriptType);
    }
  }

  takeTitle(bytes: Buffer, start: number, end: number): void {
    if (this.hasTitle) return;
    this.hasTitle = true;
    this.found.title = tidy(decodeHTML(bytes.toString('utf8', start, end)), MAX_TITLE_LENGTH);
  }

  takeScript(bytes: Buffer, start: number, end: number): void {
    if (JSON_LD.test(this.scriptType)) this.found.jsonLd.push(Buffer.from(bytes.subarray(start, end)));
  }

  takeNoscriptText(size: number): void {
    this.noscriptBytes += size;
  }

  /** Whether the page runs a script, and without it shows nothing but boilerplate. */
  isEmptyShell(text: PageText, markup: Buffer): boolean {
    if (!this.found.hasScript) return false;
    if (isShellWithBoilerplate(text, markup, this.noscriptBytes)) return true;
    if (this.hasVisibleLink) return false;
    if (text.bytes.length - this.noscriptBytes <= MAX_PLACEHOLDER_BYTES) return true;
    return text.bytes.length <= MAX_NOTICE_BYTES && /javascript/i.test(stringOf(text));
  }

  private addLink(href: string | null, isVisible: boolean): void {
    if (href === null) return;
    if (this.found.links.length < MAX_LINKS_PER_PAGE) this.found.links.push(href);
    else this.found.hasMoreLinks = true;
    this.hasVisibleLink ||= isVisible;
  }

  private takeProperty(tag: Tag, valueSlot: number): void {
    const name = tag.get(ATTRIBUTE.property) ?? tag.get(ATTRIBUTE.itemprop);
    if (name !== null && !TOKEN_PROPERTY.test(name)) this.found.properties.push(name, tag.get(valueSlot) ?? '');
  }

  private takeLink(tag: Tag): void {
    const rel = tag.get(ATTRIBUTE.rel)?.toLowerCase().split(SPACES) ?? [];
    if (rel.includes('canonical')) this.found.canonical ??= tag.get(ATTRIBUTE.href);
    const isAlternate = rel.includes('alternate') && !rel.includes('stylesheet') && !rel.includes('icon');
    if (isAlternate || rel.includes('next') || rel.includes('prev') || rel.includes('previous')) {
      this.addLink(tag.get(ATTRIBUTE.href), false);
    }
  }

  private takeDirectives(name: string, list: string): void {
    const directives: RobotsDirectives = { noindex: false, nofollow: false };
    addDirectives(directives, list);
    this.found.noindex ||= directives.noindex;
    this.found.nofollow ||= directives.nofollow;
    if (directives.noai) this.addSignal(name, list, AI_PURPOSES);
  }

  /** Of two tags with one name, the one that refuses counts. */
  private addSignal(name: string, content: string, refused: PurposeSet | null): void {
    const { signals } = this.found;
    const index = signals.findIndex(([each]) => each === META + name);
    if (refused !== null && !signals[index]?.[2])
      signals[index < 0 ? signals.length : index] = pageSignal(META + name, content, refused);
  }

  private takeMeta(tag: Tag): void {
    const name = tag.get(ATTRIBUTE.name)?.trim().toLowerCase();
    const pragma = tag.get(ATTRIBUTE.httpEquiv)?.trim().toLowerCase();
    const content = (): string => tag.get(ATTRIBUTE.content) ?? '';
    if (name === 'description') this.found.description ??= tidy(content(), MAX_DESCRIPTION_LENGTH);
    else if (name === 'robots' || name === ROBOTS_TOKEN) this.takeDirectives(name, content());
    else if (name === TDM_RESERVATION) this.addSignal(name, content(), refusedByReservation(content()));
    if (pragma === 'refresh') this.addLink(refreshTarget(content()), true);
    else if (pragma === 'content-language' && !content().includes(',')) {
      this.found.language ??= tidy(content(), MAX_LANGUAGE_LENGTH);
    }
  }
}

function tidy(text: string, maxLength: number): string | null {
  const collapsed = text.replace(SPACES, ' ').replace(/^ | $/g, '');
  return detached(storableText(collapsed, maxLength)) || null;
}

/** The URL, as written, in the value of a `Refresh` header or its `meta` element. */
export function refreshTarget(content: string): string | null {
  const prefix = REFRESH_PREFIX.exec(content);
  if (prefix === null) return null;
  const target = content.slice(prefix[0].length);
  const quote = target.charAt(0);
  return (quote === '"' || quote === "'" ? target.split(quote, 2)[1] : target) || null;
}
