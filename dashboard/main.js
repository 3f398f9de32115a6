import { get } from './api.js';
import { card, emptyState } from './components/common.js';
import { h, isInUse, show } from './dom.js';
import { content, controls, mountFrame, showMenu, showOutage, showStatus, title } from './layout.js';
import { currentPlace, go } from './router.js';
import { askForToken } from './sign-in.js';
import { restoreTheme } from './theme.js';
import { VIEWS } from './views/index.js';

const REFRESH_MS = 2000;

let isSignedOut = false;
let timer;
/** Counts refreshes, so that a slow one cannot draw over a later one. */
let latest = 0;
/** The fragment whose controls are on the page, and the one whose content is. */
const drawn = { controls: null, content: null };

function placeAndView() {
  const { view, values } = currentPlace();
  const name = VIEWS.has(view) ? view : 'overview';
  return { name, values, view: VIEWS.get(name) };
}

function failure(error) {
  const again = h('button', { type: 'button', name: 'again', onclick: redraw }, 'Try again');
  return card(null, emptyState('dead', 'This could not be shown', error.message, again));
}

function drawControls(view, values, status) {
  const focused = controls.contains(document.activeElement) && document.activeElement;
  const isSearch = view === VIEWS.get('search') && !values.q;
  controls.replaceChildren(view.controls?.(values, status) ?? '');
  if (focused || isSearch) controls.querySelector(focused?.name ? `[name=${focused.name}]` : 'input')?.focus();
}

async function draw(isCurrent) {
  const { hash } = location;
  const { name, values, view } = placeAndView();
  const status = await get('status');
  if (!isCurrent()) return;
  showStatus(status);
  showMenu(view.section ?? name, status);
  if (drawn.controls !== hash) drawControls(view, values, status);
  drawn.controls = hash;
  const isRefresh = drawn.content === hash;
  if (isRefresh && !(view.isLive || view.isWaiting?.(content))) return;
  const rendered = await Promise.resolve(view.render(values, status)).catch(failure);
  if (!isCurrent() || (isRefresh && isInUse(content))) return;
  show(content, rendered);
  content.ariaBusy = null;
  drawn.content = hash;
}

/** The next refresh waits for this one, so a slow store is never asked twice at once. A hidden tab asks nothing. */
async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const isCurrent = () => turn === latest && !isSignedOut;
  await draw(isCurrent).catch((error) => isCurrent() && showOutage(error));
  if (isCurrent() && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function redraw() {
  drawn.content = null;
  refresh();
}

function enter() {
  const { name, view } = placeAndView();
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
  content.dataset.waiting = view.whileLoading ?? 'Loading…';
  redraw();
}

function start() {
  isSignedOut = false;
  mountFrame();
  enter();
}

addEventListener('hashchange', enter);
addEventListener('changed', redraw);
addEventListener('visibilitychange', () => document.hidden || refresh());
addEventListener('unauthorized', () => {
  if (!isSignedOut) askForToken(start);
  isSignedOut = true;
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  if (currentPlace().view === 'search') controls.querySelector('input')?.focus();
  else go('search');
});

restoreTheme();
start();
