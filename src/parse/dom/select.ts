import { compile, type Options } from 'css-select';
import { invalidUsage, messageOf } from '../../core/errors.ts';
import { type Element, isElement, type Node, oneLine, outermost, textOf } from './tree.ts';
import type { OnLimit } from './walk-html.ts';

/** Selectors such as `:nth-child` and `~` take quadratic time among many siblings. Past this, nothing more matches. */
const MAX_STEPS = 20_000_000;

/** Such a selector goes by an element's siblings or content, which may lie in another section. */
const LOOKS_AROUND = /[+~](?!=)|:(?:nth-|first-|last-|only-|has|i?contains|empty)/i;

const LEADS_TO_SIBLING = /:scope\s*[+~]/i;

class OutOfSteps extends Error {}

type Test = (element: Element) => boolean;

function matcher(selector: string, isScope?: Test): Test {
  let steps = 0;
  const spend = <T>(value: T, cost: number = 1): T => {
    steps += cost;
    if (steps > MAX_STEPS) throw new OutOfSteps();
    return value;
  };
  const adapter: Options<Node, Element>['adapter'] = {
    isTag: (node): node is Element => spend(isElement(node)),
    getAttributeValue: (element, name) => element.attributes.get(name),
    hasAttrib: (element, name) => element.attributes.has(name),
    getName: (element) => element.name,
    getChildren: (node) => (isElement(node) ? spend(node.children) : []),
    getParent: (element) => spend(element.parent?.name ? element.parent : null),
    getSiblings: (node) => (isElement(node) && node.parent ? node.parent.children : [node]),
    getText(node) {
      const text = isElement(node) ? textOf(node) : node;
      return spend(text, 1 + text.length / 4);
    },
    removeSubsets: (nodes) => nodes,
  };
  // What matched for one scope must not be remembered for the next.
  const scoped = isScope && { cacheResults: false, pseudos: { scope: isScope } };
  return compile<Node, Element>(selector, { adapter, relativeSelector: false, ...scoped });
}

/** Throws `invalid-usage` unless this is a CSS selector that can be run. */
export function checkSelector(selector: string): void {
  try {
    if (selector.trim() === '') throw new Error('it is empty');
    if (/(?<!\\)[>+~]$/.test(selector.trim())) throw new Error('it ends in a combinator');
    matcher(selector);
  } catch (error) {
    const cause = oneLine(messageOf(error));
    throw invalidUsage(
      `${JSON.stringify(selector)} is not a CSS selector (${cause}); write one such as '.price' or 'main article'.`,
    );
  }
}

/** As in a browser, a selector does not see into a template, unless it names one. */
export const namesTemplate = (selector: string): boolean => /(?:^|[\s,>+~(])template(?![\w-])/i.test(selector);

/** Gives up to `limit` matches in order, without those inside another match. */
export type Select = (root: Element, limit?: number, accepts?: (element: Element) => boolean) => Element[];

/** Make one for each page: its sections share the limit on steps. */
export function selectorFor(selector: string, onLimit?: OnLimit, isScope?: Test): Select {
  checkSelector(selector);
  const matches = matcher(selector, isScope);
  return (root, limit = Number.POSITIVE_INFINITY, accepts = () => true) => {
    if (root.whole && LOOKS_AROUND.test(selector)) {
      onLimit?.(`it is so large that it is read in sections, and ${JSON.stringify(selector)} sees one at a time`);
    }
    const found: Element[] = [];
    try {
      outermost(root, (element) => found.length < limit && accepts(element) && matches(element), found);
    } catch (error) {
      if (!(error instanceof OutOfSteps)) throw error;
      onLimit?.(`the selector ${JSON.stringify(selector)} takes too many steps, so it may have missed a match`);
    }
    return found;
  };
}

/** Gives the first match for `scope`. `followersOf` gives the siblings that belong with it. */
type ScopedSelect = (scope: Element, accepts: Test, followersOf: (scope: Element) => Element[]) => Element | undefined;

/** Looks inside an element, and then at the element itself, which `:scope` names. `:scope + dd` looks after it. */
export function scopedSelectorFor(selector: string, onLimit?: OnLimit): ScopedSelect {
  let current: Element | undefined;
  const select = selectorFor(selector, onLimit, (element) => element === current);
  const looksAfter = LEADS_TO_SIBLING.test(selector);
  return (scope, accepts, followersOf) => {
    current = scope;
    const [inside] = select(scope, 1, accepts);
    if (inside) return inside;
    const [itself] = select({ ...scope, children: [scope] }, 1, (element) => element === scope && accepts(scope));
    return itself ?? (looksAfter ? select({ ...scope, children: followersOf(scope) }, 1, accepts)[0] : undefined);
  };
}
