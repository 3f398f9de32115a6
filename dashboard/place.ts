// Where the reader was in each entry of the browser's history. The browser cannot restore that itself, since a view's
// content arrives after the navigation.

export type Place = { top: number; href?: string | null };

const places = new Map<number, Place>();
let entry: number | undefined;

history.scrollRestoration = 'manual';

/** Call it on arriving at an entry, before the page changes. Gives the place at which that entry was left, if any. */
export function swapPlace(): Place | undefined {
  if (entry !== undefined) places.set(entry, { top: scrollY, href: document.activeElement?.getAttribute('href') });
  if (history.state === null) history.replaceState(Math.random(), '');
  entry = history.state as number;
  return places.get(entry);
}

export function returnTo({ top, href }: Place, content: Element): void {
  scrollTo(0, top);
  [...content.querySelectorAll('a')].find((link) => link.getAttribute('href') === href)?.focus({ preventScroll: true });
}
