import { abandon, NoAnswer } from './api.ts';
import { card, emptyState } from './components/common.ts';
import { h, show } from './dom.ts';
import { Heartbeat } from './heartbeat.ts';
import { content, controls, mountLayout, showAge, showMenu, showOutage, showStatus, title } from './layout.ts';
import { type Place, returnTo, swapPlace } from './place.ts';
import { guardPresses } from './press-guard.ts';
import { currentLocation, go, hrefOf, type Params, refreshNow } from './router.ts';
import { askForToken } from './sign-in.ts';
import { restoreTheme } from './theme.ts';
import type { Status, View } from './view.ts';
import { VIEWS } from './views/index.ts';

/** A view waits this many times as long as it took to read, so that a costly one cannot keep the store busy. */
const REST_FACTOR = 5;
/** A refresh that has not ended after this long is begun again. */
const STUCK_MS = 30_000;
/** Content that is older says when it was read. */
const OLD_MS = 8000;

/** One stay at one address. */
interface Visit {
  name: string;
  view: View;
  values: Params;
  /** The address without the parameters that change only a part of the view. */
  subject: string;
  /** Where Back or Forward should put the window, once there is content. */
  place?: Place;
  readAt: number | null;
  dueAt: number;
  /** Counts the reads, so that a slow one cannot draw over a later one. */
  reads: number;
}

let visit: Visit;
let lastStatus: Status | undefined;
let isSignedOut = false;

function failure(error: Error) {
  const again = h('button', { type: 'button', name: 'again', onclick: refreshNow }, 'Try again');
  return card(null, emptyState('dead', 'This could not be shown', error.message, again));
}

const resetForms = (within: Element) => {
  for (const form of within.querySelectorAll('form')) form.reset();
};

async function drawContent(mine: Visit, status: Status) {
  const { view, values, place } = mine;
  const [read, startedAt, isFirst] = [++mine.reads, Date.now(), mine.readAt === null];
  const restUntil = (time: number) => (view.autoRefresh === false ? Number.POSITIVE_INFINITY : time);
  mine.dueAt = restUntil(startedAt + STUCK_MS);
  const rendered = await (async () => view.render(values, status))().catch((error: Error) => error);
  if (mine !== visit || read !== mine.reads) return;
  if (rendered instanceof NoAnswer) {
    mine.dueAt = 0;
    return;
  }
  show(content, rendered instanceof Error ? failure(rendered) : rendered);
  content.ariaBusy = null;
  mine.readAt = Date.now();
  mine.dueAt = restUntil(mine.readAt + REST_FACTOR * Math.min(mine.readAt - startedAt, STUCK_MS));
  showAge(null);
  if (isFirst) resetForms(content);
  if (isFirst && place) returnTo(place, content);
}

function drawControls(status: Status) {
  const { name, view, values } = visit;
  const wasEmpty = !controls.hasChildNodes();
  show(controls, view.controls?.(values, status));
  if (wasEmpty && name === 'search' && !values.q) controls.querySelector('input')?.focus();
}

const heartbeat = new Heartbeat({
  onStatus(status, wasCutOff) {
    const { name, view, readAt, dueAt } = visit;
    lastStatus = status;
    showStatus(status);
    showMenu(view.section ?? name, status);
    drawControls(status);
    showAge(readAt !== null && Date.now() - readAt > OLD_MS ? readAt : null);
    if (wasCutOff || Date.now() >= dueAt) drawContent(visit, status);
  },
  onOutage(cause) {
    showOutage(cause);
    showAge(visit.readAt);
  },
});

function readAgain() {
  visit.dueAt = 0;
  if (!isSignedOut) heartbeat.beat();
}

function newVisit(): Visit {
  const { view: wanted, values } = currentLocation();
  const name = VIEWS.has(wanted) ? wanted : 'overview';
  const view = VIEWS.get(name) as View;
  const lasting = Object.entries(values).filter(([key]) => !view.inPlace?.includes(key));
  const subject = hrefOf(name, Object.fromEntries(lasting));
  return { name, view, values, subject, place: swapPlace(), readAt: null, dueAt: 0, reads: 0 };
}

function openView() {
  const before: Visit | undefined = visit;
  visit = newVisit();
  const { name, view, subject } = visit;
  abandon('reads');
  if (before?.name !== name) {
    show(title, view.title);
    document.title = `${view.title} · Treadlight`;
    controls.replaceChildren();
    content.replaceChildren();
  }
  if (before && before.subject !== subject) {
    scrollTo(0, 0);
    if (!document.activeElement?.closest('form, th')) title.focus();
  }
  showMenu(view.section ?? name, lastStatus);
  if (lastStatus) drawControls(lastStatus);
  resetForms(controls);
  showAge(null);
  content.ariaBusy = 'true';
  content.dataset.waiting = view.loadingText ?? 'Loading…';
  readAgain();
}

function start() {
  isSignedOut = false;
  mountLayout();
  openView();
}

addEventListener('hashchange', openView);
addEventListener('changed', readAgain);
addEventListener('visibilitychange', () => document.hidden || isSignedOut || heartbeat.beat());
addEventListener('unauthorized', () => {
  heartbeat.stop();
  if (!isSignedOut) askForToken(start);
  isSignedOut = true;
});
addEventListener('click', ({ target }) => (target as Element).closest('a')?.href === location.href && readAgain());
addEventListener('keydown', (event) => {
  if (event.key !== '/' || (event.target as Element).closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  if (currentLocation().view === 'search') controls.querySelector('input')?.focus();
  else go('search');
});

guardPresses();
restoreTheme();
start();
