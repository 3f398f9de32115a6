import { decodeXML } from 'entities/decode';
import sax, { type SAXOptions, type Tag } from 'sax';
import { MAX_SITEMAP_BYTES, MAX_SITEMAP_URLS, MAX_URL_LENGTH } from '../../core/limits.ts';
import { addEntry, type SitemapEntries, SitemapLimit, type SitemapReader } from './sitemap-entries.ts';

/** Room for a full sitemap that never closes its `<url>` and `<loc>` elements. */
const MAX_DEPTH = 3 * MAX_SITEMAP_URLS;
const MAX_NAMES = 1000;
const MAX_ATTRIBUTES = 100;
const MAX_VALUE_LENGTH = 64 * 1024;
/** Stands in for "&" while `sax` reads: it then expands no entity, and a bare "&" cannot swallow the next tag. */
const AMPERSAND = '\0';

const SITEMAP_ITEMS = ['url', 'sitemap'];
const ITEMS_BY_ROOT = new Map([
  ['urlset', SITEMAP_ITEMS],
  ['sitemapindex', SITEMAP_ITEMS],
  ['rss', ['item']],
  ['rdf', ['item']],
  ['feed', ['entry']],
]);
const FIELDS = new Set(['loc', 'link', 'guid', 'lastmod', 'updated', 'published', 'pubdate', 'dc:date', 'priority']);
/** The field for text that stands directly in an item. */
const BARE = 'bare';
const ABSOLUTE = /^https?:\/\/\S+$/i;

interface Item {
  name: string;
  depth: number;
  fields: Map<string, string>;
  /** The `xml:base` in force at its link. */
  base?: string | undefined;
}

function decoded(text: string): string {
  return text.includes(AMPERSAND) ? decodeXML(text.replaceAll(AMPERSAND, '&')) : text;
}

/** Reads urlsets, indexes, RSS and Atom, however untidy. */
export class XmlSitemapReader implements SitemapReader {
  readonly #found: SitemapEntries;
  readonly #parser = sax.parser(false, { lowercase: true, noscript: true, position: false } as SAXOptions);
  readonly #names = new Set<string>();
  readonly #url: string | undefined;
  /** The `xml:base` of each open element that has one, resolved against those around it. */
  readonly #bases: { depth: number; url: string }[] = [];
  /** A long base makes every short URL long. They must not add up to more than a sitemap could have spelt out. */
  #room = MAX_SITEMAP_BYTES;
  #root = '';
  /** The root's namespace prefix. Elements with another one, such as `image:loc`, are extensions. */
  #prefix = '';
  #depth = 0;
  #attributes = 0;
  #item: Item | null = null;
  #field: string | null = null;
  #text = '';

  constructor(found: SitemapEntries, url: string | undefined) {
    this.#url = url;
    this.#found = found;
    const parser = this.#parser;
    parser.onopentag = (tag) => this.#open(tag as Tag);
    parser.onclosetag = () => this.#close();
    parser.ontext = (text) => this.#field !== null && this.#append(decoded(text));
    parser.oncdata = (text) => this.#field !== null && this.#append(text.replaceAll(AMPERSAND, '&'));
    parser.onattribute = () => {
      if (++this.#attributes > MAX_ATTRIBUTES) throw new SitemapLimit();
    };
    // Outside strict mode, its only complaint is of a name, value or comment over 64 KB.
    parser.onerror = () => {
      throw new SitemapLimit();
    };
    // It reads no markup after the first element closes, and that may be a script's warning.
    parser.write('<whole-file>');
  }

  write(text: string): void {
    this.#parser.write(text.replaceAll(AMPERSAND, '').replaceAll('&', AMPERSAND));
  }

  /** A field that is still open may be half of a URL, so it is left out. */
  end(): void {
    this.#endItem();
  }

  #open(tag: Tag): void {
    this.#attributes = 0;
    if (++this.#depth > MAX_DEPTH || this.#names.add(tag.name).size > MAX_NAMES) throw new SitemapLimit();
    const followsOpenField = this.#field !== null && this.#field !== BARE;
    this.#endField();
    const base = tag.attributes['xml:base'];
    const url = base && this.#resolve(decoded(base), this.#bases.at(-1)?.url ?? this.#url);
    if (url) this.#bases.push({ depth: this.#depth, url });
    if (!this.#found.recognised) {
      this.#findRoot(tag.name);
      return;
    }
    const name = tag.name.startsWith(this.#prefix) ? tag.name.slice(this.#prefix.length) : tag.name;
    const item = this.#item;
    const isChild = item !== null && (this.#depth === item.depth + 1 || followsOpenField);
    if (ITEMS_BY_ROOT.get(this.#root)?.includes(name) && (!item || isChild)) {
      this.#endItem();
      this.#item = { name, depth: this.#depth, fields: new Map() };
      this.#field = BARE;
    } else if (!item && name === 'loc') {
      this.#item = { name, depth: this.#depth, fields: new Map() };
      this.#field = name;
    } else if (isChild && FIELDS.has(name)) {
      this.#field = name;
      const { href, rel = 'alternate' } = tag.attributes;
      if (name === 'link' && href && rel === 'alternate') this.#append(decoded(href));
    }
  }

  #resolve(reference: string, base: string | undefined): string | undefined {
    const url = URL.parse(reference, base)?.href;
    this.#room -= url?.length ?? base?.length ?? 0;
    if (this.#room < 0) throw new SitemapLimit();
    return url;
  }

  #findRoot(name: string): void {
    const prefix = name.slice(0, name.indexOf(':') + 1);
    const local = name.slice(prefix.length);
    if (!ITEMS_BY_ROOT.has(local) || this.#names.has('html')) return;
    this.#found.recognised = true;
    this.#root = local;
    this.#prefix = prefix;
  }

  #close(): void {
    this.#endField();
    if (this.#bases.at(-1)?.depth === this.#depth) this.#bases.pop();
    if (this.#depth-- === this.#item?.depth) this.#endItem();
  }

  #append(text: string): void {
    if (this.#text.length <= MAX_VALUE_LENGTH) this.#text += text;
  }

  #endField(): void {
    if (this.#field === null) return;
    const item = this.#item;
    // A value that was truncated stays too long to be taken for a URL.
    const value = this.#text.length > MAX_VALUE_LENGTH ? this.#text : this.#text.trim();
    if (item && value !== '' && !item.fields.has(this.#field)) {
      item.fields.set(this.#field, value);
      if (this.#field === 'loc' || this.#field === 'link') item.base = this.#bases.at(-1)?.url;
    }
    this.#field = null;
    this.#text = '';
  }

  #endItem(): void {
    if (!this.#item) return;
    const { name, fields, base } = this.#item;
    this.#item = null;
    const first = (...names: string[]): string => fields.get(names.find((field) => fields.has(field)) ?? '') ?? '';
    const written = first('loc', 'link') || (ABSOLUTE.exec(first('guid', BARE))?.[0] ?? '');
    const loc = (written && written.length <= MAX_URL_LENGTH && base && this.#resolve(written, base)) || written;
    const isSitemap = name === 'sitemap' || this.#root === 'sitemapindex';
    const lastmod = first('lastmod', 'updated', 'pubdate', 'dc:date', 'published');
    addEntry(this.#found, loc, isSitemap, lastmod, first('priority'));
  }
}
