import { decodeHTML } from 'entities/decode';
import { MAX_DESCRIPTION_LENGTH, MAX_LINKS_PER_PAGE, MAX_TITLE_LENGTH, MAX_URL_LENGTH } from '../../core/limits.ts';
import { storableText } from '../../core/text.ts';
import type { ScanListener } from './core.ts';
import { TAG } from './elements.ts';
import type { PageText } from './page-text.ts';
import { addDirectives, ROBOTS_TOKEN } from './robots-rules.ts';
import { ATTRIBUTE, type Tag } from './tag.ts';

const MAX_LANGUAGE_LENGTH = 64;
/** Room for "Loading, please wait". */
const MAX_PLACEHOLDER_BYTES = 32;
/** Room for a paragraph that asks for JavaScript. */
const MAX_NOTICE_BYTES = 400;
const SPACES = /[\t\n\f\r ]+/g;
const JSON_LD = /^\s*application\/ld\+json\s*(?:;|$)/i;
/** Some frameworks pass these in a `property`, with a new value in each reply. The French "annonce" is no token. */
const TOKEN_PROPERTY = /(?<!an|[eé])nonce|[cx]srf/i;
const REFRESH_PREFIX = /^\s*[\d.]+(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?/i;

/** What a page's elements say about it. Every string is decoded afresh from bytes, so none keeps the page alive. */
export class Metadata implements ScanListener {
  title: string | null = null;
  description: string | null = null;
  language: string | null = null;
  canonical: string | null = null;
  base: string | null = null;
  noindex = false;
  nofollow = false;
  readonly links: string[] = [];
  hasMoreLinks = false;
  /** The name and the value, in turn, of each `meta` or `link` element that has a `property` or an `itemprop`. */
  readonly properties: string[] = [];
  /** The UTF-8 of each block of JSON-LD. Most pages are never compared, so it is not decoded here. */
  readonly jsonLd: Buffer[] = [];
  private scriptType = '';
  private hasTitle = false;
  private hasScript = false;
  private leadsOn = false;
  private noscriptBytes = 0;

  takeElement(tag: Tag, inNoscript: boolean): void {
    switch (tag.id) {
      case TAG.a:
      case TAG.area: {
        const href = tag.get(ATTRIBUTE.href) ?? (tag.isForeign ? tag.get(ATTRIBUTE.xlinkHref) : null);
        this.leadsOn = (this.addLink(href) && !inNoscript) || this.leadsOn;
        break;
      }
      case TAG.frame:
      case TAG.iframe:
        this.leadsOn = (this.addLink(tag.get(ATTRIBUTE.src)) && !inNoscript) || this.leadsOn;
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
        // Cut where it is already too long to use, so that its length does not multiply the cost of each link.
        this.base ??= tag.get(ATTRIBUTE.href)?.slice(0, MAX_URL_LENGTH + 1) ?? null;
        break;
      case TAG.html:
        this.language ??= tidy(tag.get(ATTRIBUTE.lang) ?? '', MAX_LANGUAGE_LENGTH);
        break;
      case TAG.script:
        this.scriptType = tag.get(ATTRIBUTE.type) ?? '';
        this.hasScript ||= /^$|script|module/i.test(this.scriptType);
    }
  }

  takeTitle(bytes: Buffer, start: number, end: number): void {
    if (this.hasTitle) return;
    this.hasTitle = true;
    this.title = tidy(decodeHTML(bytes.toString('utf8', start, end)), MAX_TITLE_LENGTH);
  }

  takeScript(bytes: Buffer, start: number, end: number): void {
    if (JSON_LD.test(this.scriptType)) this.jsonLd.push(Buffer.from(bytes.subarray(start, end)));
  }

  takeNoscriptText(size: number): void {
    this.noscriptBytes += size;
  }

  /** Whether the page runs a script, and without it shows nothing to read or follow. */
  isEmptyShell(text: PageText): boolean {
    if (!this.hasScript || this.leadsOn) return false;
    if (text.length - this.noscriptBytes <= MAX_PLACEHOLDER_BYTES) return true;
    return text.length <= MAX_NOTICE_BYTES && /javascript/i.test(text.toString());
  }

  private addLink(href: string | null): boolean {
    if (href === null) return false;
    if (this.links.length < MAX_LINKS_PER_PAGE) this.links.push(href);
    else this.hasMoreLinks = true;
    return true;
  }

  private takeProperty(tag: Tag, valuePlace: number): void {
    const name = tag.get(ATTRIBUTE.property) ?? tag.get(ATTRIBUTE.itemprop);
    if (name !== null && !TOKEN_PROPERTY.test(name)) this.properties.push(name, tag.get(valuePlace) ?? '');
  }

  private takeLink(tag: Tag): void {
    const rel = tag.get(ATTRIBUTE.rel)?.toLowerCase().split(SPACES) ?? [];
    if (rel.includes('canonical')) this.canonical ??= tag.get(ATTRIBUTE.href);
    const isAlternate = rel.includes('alternate') && !rel.includes('stylesheet') && !rel.includes('icon');
    if (isAlternate || rel.includes('next') || rel.includes('prev') || rel.includes('previous')) {
      this.addLink(tag.get(ATTRIBUTE.href));
    }
  }

  private takeMeta(tag: Tag): void {
    const name = tag.get(ATTRIBUTE.name)?.trim().toLowerCase();
    const pragma = tag.get(ATTRIBUTE.httpEquiv)?.trim().toLowerCase();
    const content = (): string => tag.get(ATTRIBUTE.content) ?? '';
    if (name === 'description') this.description ??= tidy(content(), MAX_DESCRIPTION_LENGTH);
    else if (name === 'robots' || name === ROBOTS_TOKEN) addDirectives(this, content());
    if (pragma === 'refresh') this.leadsOn = this.addLink(refreshTarget(content())) || this.leadsOn;
    else if (pragma === 'content-language' && !content().includes(',')) {
      this.language ??= tidy(content(), MAX_LANGUAGE_LENGTH);
    }
  }
}

function tidy(text: string, maxLength: number): string | null {
  const collapsed = text.replace(SPACES, ' ').replace(/^ | $/g, '');
  // The round trip makes a string of its own: a slice would keep the whole of an overlong value.
  return Buffer.from(storableText(collapsed, maxLength)).toString() || null;
}

/** The URL, as written, in the value of a `Refresh` header or its `meta` element. */
export function refreshTarget(content: string): string | null {
  const prefix = REFRESH_PREFIX.exec(content);
  if (prefix === null) return null;
  const target = content.slice(prefix[0].length);
  const quote = target.charAt(0);
  return (quote === '"' || quote === "'" ? target.split(quote, 2)[1] : target) || null;
}
