import { h } from '../dom.js';
import { cause } from '../format.js';
import { hrefOf } from '../router.js';
import { icon } from './icons.js';

// biome-ignore format: a table
const TONES = {
  stored: 'good', unchanged: 'calm', duplicate: 'aside', 'near-duplicate': 'aside', redirect: 'calm',
  queued: 'busy', deferred: 'warn', failed: 'fault', dead: 'bad', gone: 'bad',
  fetching: 'good', delay: 'busy', ready: 'busy', retry: 'warn', paused: 'warn', blocked: 'bad',
  running: 'busy', completed: 'good', current: 'good',
};

export const toneOf = (word) => `tone-${TONES[word] ?? 'quiet'}`;

export const badge = (word) => h('span', { class: `badge ${toneOf(word)}` }, word);

export const outcome = (of) =>
  h('span', { class: 'outcome' }, badge(of.outcome), of.reason && h('span', { class: 'faint' }, cause(of)));

/** A URL always leads to its story here, and never to the site. */
export const urlLink = (url, label = url) => h('a', { href: hrefOf('url', { url }), title: url, dir: 'auto' }, label);

export const pageName = ({ url, title }) =>
  h('div', { class: 'page-name' }, urlLink(url, title || url), title && h('span', { class: 'faint' }, url));

export const card = (title, content, aside) =>
  h('section', { class: 'card' }, title && h('header', {}, h('h2', {}, title), aside), content);

export const command = (line) => h('code', {}, `treadlight ${line}`);

export const emptyState = (symbol, title, advice, action) =>
  h('div', { class: 'empty' }, icon(symbol), h('h2', {}, title), h('p', {}, advice), action);

export const facts = (pairs) =>
  h(
    'dl',
    { class: 'facts' },
    pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]),
  );

/** `choices` maps values to labels. An object puts numeric values first, so those need a Map. */
export function select(name, label, choices, chosen = '') {
  const options = (choices instanceof Map ? [...choices] : Object.entries(choices)).map(([value, text]) =>
    h('option', { value, selected: value === String(chosen) }, text),
  );
  return h('select', { name, 'aria-label': label }, options);
}

export const textBox = (name, label, value) =>
  h('input', { type: 'search', name, value, placeholder: label, 'aria-label': label, autocomplete: 'off' });

/** A row of controls. `apply` gets their values. */
export function toolbar(verb, apply, ...controls) {
  const onsubmit = (event) => {
    event.preventDefault();
    const entries = [...new FormData(event.currentTarget)].map(([name, value]) => [name, value.trim()]);
    apply(Object.fromEntries(entries));
  };
  return h('form', { class: 'toolbar', onsubmit }, controls, h('button', { type: 'submit' }, verb));
}

/** Links to the first and the next page of a list. Back leads to the one before. */
export function pager(view, values, next) {
  if (!next && !values.cursor) return null;
  const link = (cursor, label) => h('a', { class: 'button', href: hrefOf(view, { ...values, cursor }) }, label);
  return h('nav', { class: 'pager', 'aria-label': 'Pages of the list' }, [
    values.cursor && link(null, 'First page'),
    next && link(next, 'Next page'),
  ]);
}
