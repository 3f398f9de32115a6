import { invalidUsage } from '../../core/errors.ts';
import type { PageElement } from '../../core/page-content.ts';
import { detached } from '../../core/text.ts';
import { resolverFor } from './addresses.ts';
import { attributeOf } from './fields.ts';
import { namesTemplate, type Select, selectorFor } from './select.ts';
import { type Element, forEachSection, oneLine, type Section, textOf } from './tree.ts';
import type { OnLimit } from './walk-html.ts';

const ALL = Number.POSITIVE_INFINITY;

/** Unlike `Select`, it also finds matches inside other matches, as a browser does. */
function collect(select: Select, root: Element, limit: number, found: Element[] = []): Element[] {
  for (const element of select(root, limit - found.length)) {
    if (found.length < limit) found.push(element);
    if (found.length < limit) collect(select, element, limit, found);
  }
  return found;
}

/** Runs selectors on one page. */
export class PageElements {
  readonly #html: string;
  readonly #url: string;
  readonly #onLimit: OnLimit;
  /** The page's tree, unless the page is so large that it is read in sections. */
  #tree: Section | undefined;

  constructor(html: string, url: string, onLimit: OnLimit) {
    this.#html = html;
    this.#url = url;
    this.#onLimit = onLimit;
  }

  find(selector: string, limit = ALL): PageElement[] {
    const select = this.#compile(selector);
    const entersTemplates = namesTemplate(selector);
    const found: PageElement[] = [];
    const search = (section: Section): void => {
      if (!entersTemplates && !section.root.whole) this.#tree = section;
      for (const element of collect(select, section.root, limit - found.length)) {
        if (element.whole) this.#onLimit('it is so large that it is read in sections, and a match may come in pieces');
        found.push(this.#describe(element, section.base));
      }
    };
    if (this.#tree && !entersTemplates) search(this.#tree);
    else forEachSection(this.#html, { onLimit: this.#onLimit, entersTemplates }, search);
    return found;
  }

  #compile(selector: string): Select {
    if (typeof selector !== 'string') throw invalidUsage("A selector is a string, such as '.price'.");
    return selectorFor(selector, this.#onLimit);
  }

  /** Its text and attributes are worked out when they are read, since matches may be many and nested. */
  #describe(element: Element, base: string | undefined): PageElement {
    const url = this.#url;
    const inside = (selector: string, limit: number): PageElement[] =>
      collect(this.#compile(selector), element, limit).map((each) => this.#describe(each, base));
    return {
      tag: element.name,
      get text() {
        return detached(oneLine(textOf(element)));
      },
      get attributes() {
        const resolve = resolverFor(url, base);
        const names = [...element.attributes.keys()];
        return Object.fromEntries(names.map((name) => [name, detached(attributeOf(element, name, resolve))]));
      },
      select: (selector) => inside(selector, 1)[0] ?? null,
      selectAll: (selector) => inside(selector, ALL),
    };
  }
}
