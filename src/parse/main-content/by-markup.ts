// Chooses main content by landmarks and names alone, and keeps whatever they leave in doubt.
import { type Element, isElement, outermost } from '../dom/tree.ts';
import { HEADINGS, names } from '../dom/walk-html.ts';

const CONTENT_NAME =
  /(?:^|\s)(?:(?:main|page|post|entry|article|primary)[-_]?)?(?:content|body|main)(?:\s|$)|markdown-body/i;
const BOILERPLATE_ROLES = names(
  'navigation banner contentinfo search complementary menu menubar toolbar dialog alertdialog',
);
/** Boilerplate only where it is largely links, since a section about menus may well be named so. */
const MENU_NAME =
  /(?:^|[\s_-])(?:(?:top|main|site|sub|side)?(?:nav|menu)(?:bar|box|header|footer|igation)?|(?:sphinx)?sidebar|breadcrumbs?|toc|pager|pagination|related|share|sharing|social|tags|header|footer|skip)(?:[\s_-]|$)/i;
const NOTICE_NAME =
  /(?:^|\s)(?:(?:cookie|consent|gdpr)[-_]?(?:banner|bar|notice|consent|popup)|advert(?:isement)?|ads?|newsletter-signup)(?:\s|$)/i;
const PAGE_FRAME_NAME =
  /(?:^|\s)(?:(?:site|page|blog|main|left|right)[-_]?)?(?:footer|sidebar|masthead|nav|navbar|navheader|navfooter)(?:\s|$)/i;
const MENU_SHAPES = names('div ul table td center p');
/** A page with less text than this outside its links is an index, whose links are its content. */
const MIN_PROSE = 100;
const MIN_SENTENCE = 20;
const SENTENCE_END = /[.!?](?:\s|$)|[。！？।]/;
const LEGAL_NOTICE = /©|copyright|all rights reserved/i;
const NOTE_NAME = /foot-?note|endnote/i;

interface Size {
  prose: number;
  linked: number;
  links: number;
  hasTitle: boolean;
}

const labelOf = ({ attributes }: Element): string => `${attributes.get('id') ?? ''} ${attributes.get('class') ?? ''}`;
export const isMain = (element: Element): boolean =>
  element.name === 'main' || element.attributes.get('role') === 'main';

/** Keeps the sizes of blocks only, since no choice depends on the rest. */
function measure(element: Element, inLink: boolean, sizes: Map<Element, Size>): Size {
  const isLink = element.name === 'a' && element.attributes.has('href');
  const size: Size = { prose: 0, linked: 0, links: isLink ? 1 : 0, hasTitle: element.name === 'h1' };
  for (const child of element.children) {
    if (isElement(child)) {
      const inner = measure(child, inLink || isLink, sizes);
      size.prose += inner.prose;
      size.linked += inner.linked;
      size.links += inner.links;
      size.hasTitle ||= inner.hasTitle;
    } else size[inLink || isLink ? 'linked' : 'prose'] += child.trim().length;
  }
  if (element.hasBlock) sizes.set(element, size);
  return size;
}

/** Whether there is a sentence under `element`, outside links and outside `skipped`. */
function hasSentence(element: Element, skipped: Element): boolean {
  return element.children.some((child) => {
    if (isElement(child))
      return child !== skipped && child.name !== 'a' && (child.name === 'pre' || hasSentence(child, skipped));
    return SENTENCE_END.test(child) && child.trim().length >= MIN_SENTENCE && !LEGAL_NOTICE.test(child);
  });
}

/** The parts of the page that hold its main content, with menus and other boilerplate removed. */
export function contentByMarkup(root: Element): Element[] {
  const sizes = new Map<Element, Size>();
  const page = measure(root, false, sizes);
  const sizeOf = (element: Element): Size => sizes.get(element) ?? { prose: 0, linked: 0, links: 0, hasTitle: false };
  /** The match that holds most of the page, unless it is one of several alike, as in a listing. */
  const dominant = (matches: (element: Element) => boolean): Element | undefined => {
    const all = outermost(root, (element) => sizeOf(element).prose > 0 && matches(element));
    const best = all.find((element) => sizeOf(element).prose > page.prose / 2);
    if (!best || all.length === 1) return best;
    return all.every((element) => sizeOf(element).hasTitle === (element === best)) ? best : undefined;
  };

  const mains = outermost(root, isMain).filter((main) => main.whole || sizeOf(main).prose + sizeOf(main).linked > 0);
  // What holds most of one section need not hold most of the page.
  const marked =
    mains.length > 0 || root.whole
      ? undefined
      : (dominant((element) => element.name === 'article') ??
        dominant((element) => element.name !== 'body' && CONTENT_NAME.test(labelOf(element))));
  const prose = (mains.length > 0 ? mains : [marked ?? root]).reduce((sum, part) => sum + sizeOf(part).prose, 0);

  const isBoilerplate = (element: Element, previous: Element | undefined, inContent: boolean): boolean => {
    const { name } = element;
    const size = sizeOf(element);
    if (name === 'nav' || BOILERPLATE_ROLES.has(element.attributes.get('role') ?? '')) {
      // One that holds nearly everything was left unclosed.
      return size.prose < MIN_PROSE || size.prose < prose * 0.9;
    }
    // A piece cannot be judged by its size, and its other pieces must be kept or dropped with it.
    if (element.whole || element === marked) return false;
    if (!element.hasBlock || HEADINGS.has(name) || size.prose > Math.max(prose / 2, size.linked)) return false;
    if (size.hasTitle && (inContent || size.links === 0)) return false;
    const label = labelOf(element);
    const linkShare = size.linked / (size.linked + size.prose || 1);
    if (NOTICE_NAME.test(label)) return true;
    if (NOTE_NAME.test(label)) return false;
    const isFrame = name === 'header' || name === 'footer' || name === 'aside';
    if (!inContent && (isFrame || PAGE_FRAME_NAME.test(label))) return true;
    if (linkShare > 0.5 && name !== 'section' && (isFrame || MENU_NAME.test(label))) return true;
    const isIntroduced = previous !== undefined && (previous.name === 'p' || HEADINGS.has(previous.name));
    const isBareMenu = MENU_SHAPES.has(name) && size.links >= 3 && linkShare > 0.7 && !size.hasTitle;
    return !inContent && isBareMenu && !isIntroduced && prose >= MIN_PROSE && size.linked < prose * 2;
  };
  const clean = (element: Element, inContent: boolean): void => {
    let previous: Element | undefined;
    element.children = element.children.filter((child) => {
      if (!isElement(child)) return true;
      if (isBoilerplate(child, previous, inContent)) return false;
      const isDataTable =
        child.name === 'table' &&
        outermost(child, (cell) => cell.name === 'th' || cell.name === 'td')[0]?.name === 'th';
      if (child.name !== 'pre' && !isDataTable) clean(child, inContent || child.name === 'article');
      previous = child;
      return true;
    });
  };
  for (const part of mains.length > 0 ? mains : [root]) clean(part, part !== root);
  // Sentences outside the marked element are the rest of a split article, or the replies to a post.
  const parts = mains.length > 0 ? mains : [marked && !hasSentence(root, marked) ? marked : root];

  // Themes often put the title just outside the element that holds the text.
  if (parts.some((part) => sizeOf(part).hasTitle)) return parts;
  const titles = outermost(root, (element) => element.name === 'h1');
  return titles.length === 1 && titles[0] && sizeOf(titles[0]).links === 0 ? [titles[0], ...parts] : parts;
}
