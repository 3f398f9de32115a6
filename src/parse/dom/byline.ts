import { decodeHTML } from 'entities';
import { detached, storableText } from '../../core/text.ts';
import { JSON_LD } from '../html/metadata.ts';
import { isoDate } from './dates.ts';
import { parseJsonLd } from './json-ld.ts';
import { type Element, forEachSection, oneLine, outermost, type Section, textOf } from './tree.ts';
import { names, type OnLimit } from './walk-html.ts';

export interface Byline {
  /** Several names are joined with commas. */
  author: string | null;
  /** ISO 8601: a time in UTC, or a day where the page gives no time or no zone. */
  publishedAt: string | null;
}

/** In each list, the first that a page has is taken. */
const AUTHOR_META = 'citation_author author article:author dc.creator dcterms.creator parsely-author'.split(' ');
const DATE_META = (
  'article:published_time og:published_time citation_publication_date citation_date dcterms.issued dc.date.issued ' +
  'datepublished parsely-pub-date pubdate publishdate publish_date publish-date dcterms.created dc.date date'
).split(' ');
const META = new Set([...AUTHOR_META, ...DATE_META]);
const WORK_TYPE = /Article|Posting|Report|Recipe|HowTo|Question|Book|Episode|CreativeWork/;
const PAGE_TYPE = /Page$/;
const AUTHOR_CLASS =
  /(?:^|\s)(?:p-author|(?:post-|entry-|article-)?author(?:[-_]{0,2}name)?|byline[-_]{1,2}(?:name|author))(?:\s|$)/i;
const DATE_CLASS = /(?:^|\s)(?:(?:dt-)?published|(?:post|entry|publish(?:ed)?)[-_]{1,2}date)(?:\s|$)/i;
const REVISED = /updated|modified/i;
/** Such parts of a page have authors and dates of their own. */
const OTHER_WORK = /(?:^|[\s/_-])(?:comments?|reviews?|answer|related|testimonials?)(?:[\s_-]|$)/i;
const ASIDES = names('aside nav blockquote');
const WHOLE_PAGE = names('html body main');
const NOT_A_NAME = /^(?:https?:|www\.|\/)|^\P{L}*$|^(?:null|undefined|author)$/iu;
/** Longer text is a biography or a sentence, and no name or date. */
const MAX_LENGTH = 100;
/** Bounds the time for a page on which everything is marked. */
const MAX_CANDIDATES = 200;

type Json = Record<string, unknown>;
const objectsIn = (value: unknown): Json[] =>
  [value].flat().filter((item) => typeof item === 'object' && item) as Json[];

function nameOf(stated: unknown): string | null {
  if (typeof stated !== 'string') return null;
  const name = oneLine(decodeHTML(stated)).replace(/^(?:(?:written|posted) )?by:? /i, '');
  return name.length > MAX_LENGTH || NOT_A_NAME.test(name) ? null : name;
}

const dateOf = (stated: unknown): string | null =>
  typeof stated === 'string' && stated.length <= MAX_LENGTH ? isoDate(oneLine(stated)) : null;

const distinct = (values: (string | null)[]): string[] => [...new Set(values.filter((value) => value !== null))];

/** A listing states many, and none of them is its own. */
function sole(values: (string | null)[]): string | null {
  const [first = null, second] = distinct(values);
  return second === undefined ? first : null;
}

function fromJsonLd(blocks: unknown[]): Byline {
  const nodes = blocks
    .flatMap(objectsIn)
    .flatMap((node) => [node, ...objectsIn(node['@graph'])])
    .flatMap((node) => [node, ...objectsIn(node.mainEntity)]);
  const namesById = new Map(nodes.filter((node) => node['@id'] && node.name).map((node) => [node['@id'], node.name]));
  const authorOf = ({ author }: Json): string | null => {
    const stated = [author]
      .flat()
      .map((each) => objectsIn(each).map((it) => it.name ?? namesById.get(it['@id']))[0] ?? each);
    return distinct(stated.map(nameOf)).join(', ') || null;
  };
  const ofType = (type: RegExp): Json[] =>
    nodes.filter((node) => [node['@type']].flat().some((name) => typeof name === 'string' && type.test(name)));
  const [works, pages] = [ofType(WORK_TYPE), ofType(PAGE_TYPE)];
  const dates = (some: Json[]): (string | null)[] => some.map((node) => dateOf(node.datePublished));
  return {
    author: sole(works.map(authorOf)) ?? sole(pages.map(authorOf)),
    publishedAt: sole(dates(works)) ?? sole(dates(pages)),
  };
}

function isInOtherWork(element: Element | null): boolean {
  if (!element || WHOLE_PAGE.has(element.name)) return false;
  const label = ['id', 'class', 'itemtype'].map((name) => element.attributes.get(name)?.slice(0, 200)).join(' ');
  return ASIDES.has(element.name) || OTHER_WORK.test(label) || isInOtherWork(element.parent);
}

const isInArticle = ({ parent }: Element): boolean =>
  parent !== null && (parent.name === 'article' || isInArticle(parent));

function statedBy(element: Element): string {
  const [name = element] = outermost(element, ({ attributes }) => attributes.get('itemprop') === 'name');
  return name.attributes.get('content') ?? name.attributes.get('datetime') ?? textOf(name);
}

/** Takes a page's sections in turn. JSON-LD is believed first, then `<meta>`, then the markup of the text. */
export class BylineReader {
  readonly #blocks: unknown[] = [];
  readonly #meta = new Map<string, string[]>();
  readonly #marked: Record<'author' | 'authorClass' | 'date' | 'time', (string | null)[]> = {
    author: [],
    authorClass: [],
    date: [],
    time: [],
  };
  #candidates = 0;

  read({ elements }: Section): void {
    for (const element of elements) {
      const { name, attributes } = element;
      if (attributes.size === 0) continue;
      const property = attributes.get('itemprop');
      const classes = attributes.get('class') ?? '';
      if (name === 'script') {
        if (JSON_LD.test(attributes.get('type') ?? '')) this.#blocks.push(parseJsonLd(textOf(element)));
      } else if (name === 'meta' && !property) this.#addMeta(element);
      else if (property?.includes('datePublished') || attributes.has('pubdate')) this.#add('date', element);
      else if (property === 'author' || (name === 'a' && attributes.get('rel') === 'author'))
        this.#add('author', element);
      else if (DATE_CLASS.test(classes)) this.#add('date', element);
      else if (AUTHOR_CLASS.test(classes)) this.#add('authorClass', element);
      else if (name === 'time' && !REVISED.test(`${classes} ${property}`) && isInArticle(element))
        this.#add('time', element);
      else if (name === 'meta') this.#addMeta(element);
    }
  }

  finish(): Byline {
    const structured = fromJsonLd(this.#blocks);
    const fromMeta = (keys: string[], read: (stated: string) => string | null): string[] | undefined =>
      keys.map((key) => distinct(this.#meta.get(key)?.map(read) ?? [])).find((values) => values.length > 0);
    const marked = this.#marked;
    const author =
      structured.author ?? fromMeta(AUTHOR_META, nameOf)?.join(', ') ?? sole(marked.author) ?? sole(marked.authorClass);
    return {
      author: author && detached(storableText(author)),
      publishedAt: structured.publishedAt ?? fromMeta(DATE_META, dateOf)?.[0] ?? sole(marked.date) ?? sole(marked.time),
    };
  }

  #addMeta({ attributes }: Element): void {
    const key = (attributes.get('property') ?? attributes.get('name') ?? '').toLowerCase();
    if (!META.has(key)) return;
    const values = this.#meta.get(key) ?? [];
    values.push(attributes.get('content') ?? '');
    this.#meta.set(key, values);
  }

  #add(kind: 'author' | 'authorClass' | 'date' | 'time', element: Element): void {
    if (this.#candidates++ >= MAX_CANDIDATES || isInOtherWork(element)) return;
    const stated = statedBy(element).trim();
    const isName = kind.startsWith('author');
    // A name that is followed by more lines is the heading of a box about the author.
    this.#marked[kind].push(isName ? nameOf(stated.includes('\n') ? null : stated) : dateOf(stated));
  }
}

/** Who wrote the page and when, where it states them. */
export function bylineOf(html: string, onLimit?: OnLimit): Byline {
  const reader = new BylineReader();
  forEachSection(html, { onLimit }, (section) => reader.read(section));
  return reader.finish();
}
