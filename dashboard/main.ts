import type * as routes from '../src/features/inspect/routes/crawl.ts';
import { get } from './api.ts';
import { card, emptyState } from './components/common.ts';
import { h, isInUse, show } from './dom.ts';
import { content, controls, mountLayout, showMenu, showOutage, showStatus, title } from './layout.ts';
import { currentLocation, go, type Params } from './router.ts';
import { askForToken } from './sign-in.ts';
import { restoreTheme } from './theme.ts';
import type { Status, View } from './view.ts';
import { VIEWS } from './views/index.ts';

const REFRESH_MS = 2000;

let isSignedOut = false;
let timer: number | undefined;
/** Counts refreshes, so that a slow one cannot draw over a later one. */
let latest = 0;
/** The fragment whose controls are on the page, and the one whose content is. */
const drawn: Record<'controls' | 'content', string | null> = { controls: null, content: null };

function currentView() {
  const { view, values } = currentLocation();
  const name = VIEWS.has(view) ? view : 'overview';
  return { name, values, view: VIEWS.get(name) as View };
}

function failure(error: Error) {
  const again = h('button', { type: 'button', name: 'again', onclick: redraw }, 'Try again');
  return card(null, emptyState('dead', 'This could not be shown', error.message, again));
}

function drawControls(view: View, values: Params, status: Status) {
  const focused = controls.contains(document.activeElement) ? document.activeElement : null;
  const name = focused?.getAttribute('name');
  const isSearch = view === VIEWS.get('search') && !values.q;
  controls.replaceChildren(view.controls?.(values, status) ?? '');
  if (focused || isSearch) controls.querySelector<HTMLElement>(name ? `[name=${name}]` : 'input')?.focus();
}

async function draw(isCurrent: () => boolean) {
  const { hash } = location;
  const { name, values, view } = currentView();
  const status = await get<typeof routes.status>('/v1/status');
  if (!isCurrent()) return;
  showStatus(status);
  showMenu(view.section ?? name, status);
  if (drawn.controls !== hash) drawControls(view, values, status);
  drawn.controls = hash;
  const isRefresh = drawn.content === hash;
  if (isRefresh && !(view.autoRefresh === true || view.autoRefresh?.(content))) return;
  const rendered = await Promise.resolve(view.render(values, status)).catch(failure);
  if (!isCurrent() || (isRefresh && isInUse(content))) return;
  show(content, rendered);
  content.ariaBusy = null;
  drawn.content = hash;
}

/** The next refresh waits for this one, so a slow store is never asked twice at once. A hidden tab asks nothing. */
async function refresh() {
  clearTimeout(timer);
  const id = ++latest;
  const isCurrent = () => id === latest && !isSignedOut;
  await draw(isCurrent).catch((error) => isCurrent() && showOutage(error));
  if (isCurrent() && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function redraw() {
  drawn.content = null;
  refresh();
}

function openView() {
  const { name, view } = currentView();
  showMenu(view.section ?? name);
  if (title.textContent !== view.title) {
    const isFirst = title.textContent === '';
    show(title, view.title);
    document.title = `${view.title} · Treadlight`;
    controls.replaceChildren();
    content.replaceChildren();
    drawn.controls = null;
    scrollTo(0, 0);
    if (!isFirst) title.focus();
  }
  content.ariaBusy = 'true';
  content.dataset.waiting = view.loadingText ?? 'Loading…';
  redraw();
}

function start() {
  isSignedOut = false;
  mountLayout();
  openView();
}

addEventListener('hashchange', openView);
addEventListener('changed', redraw);
addEventListener('visibilitychange', () => document.hidden || refresh());
addEventListener('unauthorized', () => {
  if (!isSignedOut) askForToken(start);
  isSignedOut = true;
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || (event.target as Element).closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  if (currentLocation().view === 'search') controls.querySelector('input')?.focus();
  else go('search');
});

restoreTheme();
start();
