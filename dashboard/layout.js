import { forgetToken, hasToken, post } from './api.js';
import { command } from './components/common.js';
import { toast, toasts } from './components/feedback.js';
import { seedButton } from './components/forms.js';
import { icon } from './components/icons.js';
import { h, show } from './dom.js';
import { short } from './format.js';
import { hrefOf, refreshNow } from './router.js';
import { toggleTheme } from './theme.js';
import { VIEWS } from './views/index.js';

// What surrounds every view: the menu, the title, the state of the crawl and its two main actions.

export const brand = () =>
  h('span', { class: 'brand' }, h('img', { src: 'dashboard/mark.svg', alt: '', width: 28, height: 28 }), 'Treadlight');

const menu = h('nav', { class: 'menu', 'aria-label': 'Views' });
const store = h('small', { class: 'store' });
const state = h('span');
const pauser = h('span');
const notice = h('div', { role: 'status' });
export const title = h('h1', { tabindex: -1 });
export const controls = h('div');
export const content = h('div', { class: 'content' });

function signOut() {
  forgetToken();
  location.reload();
}

export function mountFrame() {
  const tool = (symbol, label, onclick) =>
    h('button', { type: 'button', class: 'plain', 'aria-label': label, title: label, onclick }, icon(symbol));
  const tools = [
    tool('theme', 'Switch between light and dark', toggleTheme),
    hasToken() && tool('key', 'Sign out', signOut),
  ];
  document.body.replaceChildren(
    h('button', { type: 'button', class: 'skip', onclick: () => title.focus() }, 'Skip to the content'),
    h('aside', {}, brand(), menu, h('footer', {}, store, tools)),
    h('main', {}, [
      h('header', { class: 'top' }, title, state, h('div', { class: 'buttons' }, pauser, seedButton())),
      notice,
      controls,
      content,
    ]),
    toasts,
  );
}

export function showMenu(current, status) {
  const entry = ([name, { title: label, count }]) => {
    const number = status && count?.(status);
    const link = { href: hrefOf(name), 'aria-current': name === current && 'page' };
    return h('a', link, icon(name), label, number > 0 && h('small', {}, short(number)));
  };
  show(menu, [...VIEWS].filter(([, view]) => !view.section).map(entry));
}

function stateOf({ paused, workers, outcomes }) {
  if (paused) return { word: 'Paused', tone: 'warn', advice: 'The crawl is paused, so no worker sends a request.' };
  if (outcomes.queued === 0) return { word: 'Idle', tone: 'quiet' };
  if (workers.length > 0) return { word: 'Crawling', tone: 'good' };
  const advice = ['URLs are queued, but no worker is running. Run ', command('work'), ' with the same store.'];
  return { word: 'No worker', tone: 'warn', advice };
}

function showState({ word, tone, advice }) {
  show(state, h('span', { class: `badge tone-${tone}` }, word));
  show(notice, advice && h('p', { class: `notice tone-${tone}` }, advice));
}

export function showStatus(status) {
  const [action, label] = status.paused ? ['resume', 'Resume'] : ['pause', 'Pause'];
  const onclick = () => post(action).then(refreshNow, (error) => toast(error.message, 'bad'));
  showState(stateOf(status));
  show(pauser, h('button', { type: 'button', name: 'pause', onclick }, icon(action), label));
  show(store, status.store.split(/[/\\]/).at(-1));
  store.title = status.store;
}

export const showOutage = ({ message }) =>
  showState({ word: 'Offline', tone: 'bad', advice: `${message} This page keeps trying.` });
