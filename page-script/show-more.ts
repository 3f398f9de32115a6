// What a reader would do to see the rest of a page: scroll, and press "load more".

const MAX_STOPS = 30;
/** Frameworks watch these to prefetch, to load pictures and to mark a table of contents, none of which adds content. */
const WATCHED_FOR_OTHER_ENDS = /^(?:A|IMG|PICTURE|VIDEO|IFRAME|H\d)$/;

/** Elements that the page wants to hear about when they come into view, and that we have not scrolled to. */
const unvisited = new Set<Element>();
let lastWatched: Element | undefined;

function watchObservers(): void {
  afterCall(IntersectionObserver.prototype, 'observe', (_, [target]) => {
    if (WATCHED_FOR_OTHER_ENDS.test((target as Element).tagName)) return;
    lastWatched = target as Element;
    unvisited.add(lastWatched);
  });
}

function scrollToEnd(element: Element): boolean {
  const before = element.scrollTop;
  element.scrollTo({ top: element.scrollHeight, behavior: 'instant' });
  return element.scrollTop !== before;
}

const scrollsInside = (element: Element): boolean =>
  element.clientHeight > 100 &&
  element.scrollHeight > element.clientHeight &&
  /auto|scroll/.test(getComputedStyle(element).overflowY);

/** Scrolls past what the page watches, and on to its end. False if there was nowhere to go. */
async function scrollDown(): Promise<boolean> {
  let stops = 0;
  // A list that grows keeps watching one element at its end, which a tall footer would hide.
  if (lastWatched) unvisited.add(lastWatched);
  for (const element of unvisited) {
    if (stops === MAX_STOPS) break;
    unvisited.delete(element);
    const { top, bottom } = element.getBoundingClientRect();
    if (top < innerHeight && bottom >= 0) continue;
    element.scrollIntoView({ behavior: 'instant' });
    stops++;
    await nextFrame();
  }
  const scrollers = [document.scrollingElement ?? [], findAll('body, body *').filter(scrollsInside)].flat();
  const hasMoved = scrollers.filter(scrollToEnd).length + stops > 0;
  if (hasMoved) activity.actedAt = native.now();
  return hasMoved;
}

/** False if nothing that matches can be clicked. */
function clickFirst(selector: string): boolean {
  const button = findAll(selector).find(
    (element) => element.checkVisibility() && !element.matches(':disabled, [aria-disabled=true], [aria-expanded=true]'),
  );
  activity.actedAt = native.now();
  button?.dispatchEvent(new native.MouseEvent('click', { bubbles: true, cancelable: true, composed: true }));
  return button !== undefined;
}
