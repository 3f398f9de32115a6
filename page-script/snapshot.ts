// Writes the document as HTML that reads the same without a browser.

/** The children that are shown: a shadow root's instead of its host's, and in a slot what was assigned to it. */
function shownChildren(node: Node): Node[] {
  if (node instanceof HTMLSlotElement && node.assignedNodes().length > 0) return node.assignedNodes();
  return [...((node instanceof native.Element && node.shadowRoot) || node).childNodes];
}

/** `inert` has no window, so nothing that is copied into it loads or runs. */
function flatCopy(root: Element, inert: Document): Element {
  if (![...root.querySelectorAll('*')].some((element) => element.shadowRoot)) return inert.importNode(root, true);
  const copy = inert.importNode(root);
  const todo: [Node, Node][] = [[root, copy]];
  for (const [from, to] of todo) {
    for (const child of shownChildren(from)) {
      // A shadow root's styles are for it alone.
      if (child instanceof HTMLStyleElement && child.getRootNode() !== document) continue;
      todo.push([child, to.appendChild(inert.importNode(child, child instanceof HTMLTemplateElement))]);
    }
  }
  return copy;
}

/** docsify links each heading to `#/page?id=heading`, which would make a page of it, and has the site's name as a heading. */
function tidyDocsify(root: Element): void {
  for (const wrapper of root.querySelectorAll(':is(h1, h2, h3, h4, h5, h6) > a.anchor, h1.app-name')) {
    wrapper.replaceWith(...wrapper.childNodes);
  }
  for (const link of root.querySelectorAll('a[href^="#/"]')) {
    link.setAttribute('href', (link.getAttribute('href') as string).replace('?id=', '#'));
  }
}

/** `openedAt` is the URL that the page was opened at. The result is cut just past `maxLength`. Null while only a part is parsed. */
function snapshot(openedAt: string, maxLength: number): string | null {
  if (!document.documentElement || document.readyState === 'loading') return null;
  const inert = document.implementation.createHTMLDocument();
  const root = flatCopy(document.documentElement, inert);
  for (const element of root.querySelectorAll('noscript, meta[charset], meta[http-equiv=content-type i]')) {
    element.remove();
  }
  const addToHead = (name: string, attribute: string, value: string): void => {
    const element = inert.createElement(name);
    element.setAttribute(attribute, value);
    (root.querySelector('head') ?? root).prepend(element);
  };
  // A router may have changed the address, and with it what relative links mean.
  if (location.pathname !== new native.URL(openedAt).pathname) addToHead('base', 'href', document.baseURI);
  addToHead('meta', 'charset', 'utf-8');
  if ('$docsify' in window) tidyDocsify(root);
  return `<!DOCTYPE html>${root.outerHTML}`.slice(0, maxLength + 1);
}
