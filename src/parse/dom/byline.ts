import { decodeHTML } from 'entities';
import type { Byline } from '../../core/page-content.ts';
import { detached, storableText } from '../../core/text.ts';
import { JSON_LD } from '../html/metadata.ts';
import { isoDate } from './dates.ts';
import { parseJsonLd } from './json-ld.ts';
import { type Element, forEachSection, isElement, oneLine, outermost, type Section, textOf } from './tree.ts';
import { names, type OnLimit } from './walk-html.ts';

export type { Byline };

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
const ELEMENTS_UNDER_TITLE = 30;
const BY_NAME =
  /^(?:By|(?:Written|Posted) [Bb]y):? (\p{Lu}[\p{L}.'’-]*(?: (?:\p{Lu}[\p{L}.'’-]*|and|van|von|de)){1,5})(?:,|$)/u;

type Json = Record<string, unknown>;
const objectsIn = (value: unknown): Json[] =>
  [value].flat().filter((item) => typeof item === 'object' && item) as Json[];

function nameOf(stated: unknown): string | null {
  if (typeof stated !== 'string') return null;
  const name = oneLine(decodeHTML(stated)).replace(/^(?:(?:(?:written|posted) )?by:?|,) /i, '');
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

/** One page may give its date both with a time and without. */
const soleDay = (dates: (string | null)[]): string | null =>
  sole(dates.map((date) => date?.slice(0, 10) ?? null)) && (distinct(dates)[0] ?? null);

function fromJsonLd(elements: readonly Element[]): Byline {
  const nodes = elements
    .filter(({ name, attributes }) => name === 'script' && JSON_LD.test(attributes.get('type') ?? ''))
    .map(textOf)
    .filter(
      (source) => source.includes('"author"') || source.includes('"datePublished"') || source.includes('"Person"'),
    )
    .map(parseJsonLd)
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
    publishedAt: soleDay(dates(works)) ?? soleDay(dates(pages)),
  };
}

function fromMeta(elements: readonly Element[]): Byline {
  const stated = new Map<string, string[]>();
  for (const { name, attributes } of elements) {
    const key = name === 'meta' && (attributes.get('property') ?? attributes.get('name'))?.toLowerCase();
    if (!key || !META.has(key)) continue;
    if (!stated.has(key)) stated.set(key, []);
    stated.get(key)?.push(attributes.get('content') ?? '');
  }
  const first = (keys: string[], read: (value: string) => string | null): string[] | undefined =>
    keys.map((key) => distinct(stated.get(key)?.map(read) ?? [])).find((values) => values.length > 0);
  return { author: first(AUTHOR_META, nameOf)?.join(', ') ?? null, publishedAt: first(DATE_META, dateOf)?.[0] ?? null };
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

/** The kinds of markup that state an author or a date, the surest first. */
type Marked = Record<'author' | 'authorClass' | 'date' | 'time', (string | null)[]>;

function markedAs(element: Element): keyof Marked | undefined {
  const { name, attributes } = element;
  const property = attributes.get('itemprop');
  if (property?.includes('datePublished') || attributes.has('pubdate')) return 'date';
  if (property === 'author' || (name === 'a' && attributes.get('rel') === 'author')) return 'author';
  const classes = attributes.get('class') ?? '';
  if (/auth|byline|publish|date/i.test(classes)) {
    if (DATE_CLASS.test(classes)) return 'date';
    if (AUTHOR_CLASS.test(classes)) return 'authorClass';
  }
  if (property === 'dateCreated') return 'time';
  return name === 'time' && !REVISED.test(`${classes} ${property}`) && isInArticle(element) ? 'time' : undefined;
}

function fromMarkup(elements: readonly Element[]): Byline {
  const marked: Marked = { author: [], authorClass: [], date: [], time: [] };
  let candidates = 0;
  for (const element of elements) {
    const kind = element.attributes.size > 0 && markedAs(element);
    if (!kind || candidates++ >= MAX_CANDIDATES || isInOtherWork(element)) continue;
    const stated = statedBy(element).trim();
    // A name that is followed by more lines is the heading of a box about the author.
    marked[kind].push(kind.startsWith('author') ? nameOf(stated.includes('\n') ? null : stated) : dateOf(stated));
  }
  return {
    author: sole(marked.author) ?? sole(marked.authorClass),
    publishedAt: soleDay(marked.date) ?? soleDay(marked.time),
  };
}

/** Reads "By Ann Lee" and a date that stands alone, in the few elements after the title. */
function fromLinesUnderTitle(elements: readonly Element[]): Byline {
  const title = elements.findIndex(({ name }) => name === 'h1');
  const near = title < 0 ? [] : elements.slice(title + 1, title + 1 + ELEMENTS_UNDER_TITLE);
  const end = near.findIndex(({ name }) => name === 'article' || name === 'table' || /^h[1-3]$/.test(name));
  const parts = (end < 0 ? near : near.slice(0, end))
    .filter((element) => element.hasBlock && element.children.length <= ELEMENTS_UNDER_TITLE)
    .filter((element) => !element.children.some((child) => isElement(child) && child.hasBlock))
    .map((element) => oneLine(textOf(element)))
    .filter((line) => line.length <= MAX_LENGTH)
    .flatMap((line) => (REVISED.test(line) ? line.split(/updated|modified/i, 1) : line))
    .flatMap((line) => line.split(/[|•·]|(?=\bBy )| on /));
  const isBare = (part: string): boolean =>
    /^(?:(?:published|posted):? )?(?:\p{L}+,? )?[\p{L}.]* ?\d[^:]{0,16}$/iu.test(part.trim());
  return {
    author: sole(parts.map((part) => nameOf(BY_NAME.exec(part.trim())?.[1]))),
    publishedAt: soleDay(parts.filter(isBare).map(dateOf)),
  };
}

/** Takes a page's sections in turn. JSON-LD is believed first, then `<meta>`, then the markup of the text. */
export class BylineReader {
  readonly #byline: Byline = { author: null, publishedAt: null };

  read({ elements }: Section): void {
    const byline = this.#byline;
    for (const source of [fromJsonLd, fromMeta, fromMarkup, fromLinesUnderTitle]) {
      if (byline.author && byline.publishedAt) return;
      const { author, publishedAt } = source(elements);
      byline.author ??= author && detached(storableText(author));
      byline.publishedAt ??= publishedAt;
    }
  }

  finish(): Byline {
    return this.#byline;
  }
}

/** Who wrote the page and when, where it states them. */
export function bylineOf(html: string, onLimit?: OnLimit): Byline {
  const reader = new BylineReader();
  forEachSection(html, { onLimit }, (section) => reader.read(section));
  return reader.finish();
}
