import { type Element, isElement } from '../dom/tree.ts';
import { addWords, hashOf } from './words.ts';

/** Kinds of box, by the words that name them. A word that starts with `<` is a tag. */
const KINDS = {
  main: '<main main',
  article: '<article',
  text: 'article entry story prose markdown rich richtext wysiwyg blog',
  menu: '<nav nav navbar navigation menu breadcrumb breadcrumbs pagination pager toc dropdown toolbar',
  header: '<header header banner masthead',
  footer: '<footer footer contentinfo copyright',
  aside: '<aside aside sidebar complementary rail',
  comment: 'comment comments reply replies respond',
  post: 'message answer answers thread topic forum discussion postbody cooked',
  related: 'related recommended recommendations recommend popular trending similar recent latest more upsell',
  promotion: 'share sharing social newsletter subscribe signup cta promo ad ads advertisement',
  overlay: 'cookie cookies consent gdpr modal popup dialog drawer overlay',
  byline: 'author byline meta bio signature user date tags',
  product: 'product products price',
  review: 'review reviews testimonial testimonials rating',
  details: '<details faq faqs accordion description specs tab tabpanel',
  card: 'card teaser tile carousel slider swiper slide',
  form: '<form filter filters facet facets',
  figure: '<figure <figcaption caption credit gallery',
  quote: '<blockquote quote',
  list: '<li <dl',
  table: '<table',
};
export type Kind = keyof typeof KINDS;
export const KIND_COUNT = Object.keys(KINDS).length;
export const bitOf = (kind: Kind): number => 1 << Object.keys(KINDS).indexOf(kind);

const BITS = new Map(
  Object.values(KINDS).flatMap((words, kind) => words.split(' ').map((word) => [hashOf(word), 1 << kind] as const)),
);

/** One bit for each kind that these names suggest. */
export function kindsOf(names: readonly number[]): number {
  let kinds = 0;
  for (const word of names) kinds |= BITS.get(word) ?? 0;
  return kinds;
}

const MAX_WORDS = 40;
/** The types of JSON-LD and Open Graph that tell what a page is for. */
const PAGE_TYPES = [/article|blogposting/i, /news/i, /product/i, /forum|qapage/i, /itemlist|collection/i, /faq/i];
const DECLARED_TYPE = /"@type"\s{0,9}:\s{0,9}\[?\s{0,9}"(\w{1,40})"/g;

/** What a page says about itself outside its text. */
export interface PageHints {
  title: ReadonlySet<number>;
  description: ReadonlySet<number>;
  /** 1 or 0 for each of `PAGE_TYPES`. */
  types: number[];
}

function wordSet(text: string): Set<number> {
  const words: number[] = [];
  addWords(text, words, MAX_WORDS);
  return new Set(words);
}

export function pageHints(elements: readonly Element[]): PageHints {
  let title = '';
  let description = '';
  const types = new Set<string>();
  for (const { name, attributes, children } of elements) {
    if (name !== 'title' && name !== 'meta' && name !== 'script') continue;
    const text = children[0] === undefined || isElement(children[0]) ? '' : children[0];
    const property = attributes.get('property') ?? attributes.get('name');
    if (name === 'title') title ||= text;
    else if (property === 'description' || property === 'og:description')
      description ||= attributes.get('content') ?? '';
    else if (property === 'og:type') types.add(attributes.get('content') ?? '');
    else if (attributes.get('type') === 'application/ld+json') {
      for (const [, type = ''] of text.matchAll(DECLARED_TYPE)) types.add(type);
    }
  }
  const declared = [...types].join(' ');
  return {
    title: wordSet(title),
    description: wordSet(description),
    types: PAGE_TYPES.map((type) => Number(type.test(declared))),
  };
}
