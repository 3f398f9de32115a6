import type * as routes from '../src/features/complaints/routes.ts';
import { forgetToken, hasToken, post } from './api.ts';
import { command } from './components/common.ts';
import { toastError, toasts } from './components/feedback.ts';
import { seedButton } from './components/forms.ts';
import { icon } from './components/icons.ts';
import { type Child, h, show } from './dom.ts';
import { clock, short } from './format.ts';
import { hrefOf, refreshNow } from './router.ts';
import { toggleTheme } from './theme.ts';
import type { Status, View } from './view.ts';
import { VIEWS } from './views/index.ts';

// What surrounds every view: the menu, the title, the state of the crawl and its two main actions.

export const brand = () =>
  h('span', { class: 'brand' }, h('img', { src: 'dashboard/mark.svg', alt: '', width: 28, height: 28 }), 'Treadlight');

const menu = h('nav', { class: 'menu', 'aria-label': 'Views' });
const store = h('small', { class: 'store' });
const state = h('span');
const age = h('span', { class: 'age' });
const pauseButton = h('span');
const notice = h('div', { role: 'status' });
export const title = h('h1', { tabindex: -1 });
export const controls = h('div');
export const content = h('div', { class: 'content' });

function signOut() {
  forgetToken();
  location.reload();
}

export function mountLayout(): void {
  const tool = (symbol: string, label: string, onclick: () => void) =>
    h('button', { type: 'button', class: 'plain', 'aria-label': label, title: label, onclick }, icon(symbol));
  const tools = [
    tool('theme', 'Switch between light and dark', toggleTheme),
    hasToken() && tool('key', 'Sign out', signOut),
  ];
  document.body.replaceChildren(
    h('button', { type: 'button', class: 'skip', onclick: () => title.focus() }, 'Skip to the content'),
    h('aside', {}, brand(), menu, h('footer', {}, store, tools)),
    h('main', {}, [
      h('header', { class: 'top' }, title, state, age, h('div', { class: 'buttons' }, pauseButton, seedButton())),
      notice,
      controls,
      content,
    ]),
    toasts,
  );
}

export function showMenu(current: string, status?: Status): void {
  const entry = ([name, { title: label, count }]: [string, View]) => {
    const number = (status && count?.(status)) ?? 0;
    const link = { href: hrefOf(name), 'aria-current': name === current && 'page' };
    return h('a', link, icon(name), label, number > 0 && h('small', {}, short(number)));
  };
  show(menu, [...VIEWS].filter(([, view]) => !view.section).map(entry));
}

type CrawlState = { word: string; tone: string; advice?: Child };

function stateOf({ paused, workers, outcomes }: Status): CrawlState {
  if (paused) return { word: 'Paused', tone: 'warn', advice: 'The crawl is paused, so no worker sends a request.' };
  if (outcomes.queued === 0) return { word: 'Idle', tone: 'quiet' };
  if (workers.length > 0) return { word: 'Crawling', tone: 'good' };
  const advice = ['URLs are queued, but no worker is running. Run ', command('work'), ' with the same store.'];
  return { word: 'No worker', tone: 'warn', advice };
}

function showState({ word, tone, advice }: CrawlState): void {
  show(state, h('span', { class: `badge tone-${tone}` }, word));
  show(notice, advice && h('p', { class: `notice tone-${tone}` }, advice));
}

export function showStatus(status: Status): void {
  const [action, label] = status.paused ? (['resume', 'Resume'] as const) : (['pause', 'Pause'] as const);
  const onclick = () =>
    post<typeof routes.pause | typeof routes.resume>(`/v1/${action}`, {}).then(refreshNow, toastError);
  showState(stateOf(status));
  show(pauseButton, h('button', { type: 'button', name: 'pause', onclick }, icon(action), label));
  show(store, status.store.split(/[/\\]/).at(-1));
  store.title = status.store;
}

export const showOutage = (cause: string) =>
  showState({ word: 'Offline', tone: 'bad', advice: `${cause} This page keeps trying.` });

/** Says when the content was read. Null is for content that is current. */
export function showAge(readAt: number | null): void {
  const again = h('button', { type: 'button', class: 'plain', name: 'refresh', onclick: refreshNow }, 'Refresh');
  show(age, readAt !== null && [h('small', {}, `As of ${clock(readAt)}`), again]);
}
