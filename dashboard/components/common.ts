import { type Child, h } from '../dom.ts';
import { cause } from '../format.ts';
import { hrefOf, type Params } from '../router.ts';
import { icon } from './icons.ts';

// biome-ignore format: a table
const TONES: Record<string, string> = {
  stored: 'good', unchanged: 'calm', duplicate: 'aside', 'near-duplicate': 'aside', redirect: 'calm',
  queued: 'busy', deferred: 'warn', failed: 'fault', dead: 'bad', gone: 'bad',
  fetching: 'good', delay: 'busy', ready: 'busy', retry: 'warn', paused: 'warn', blocked: 'bad',
  'partly blocked': 'warn', running: 'busy', completed: 'good', current: 'good',
};

export const toneOf = (word: string) => TONES[word] ?? 'quiet';

export const badge = (word: string) => h('span', { class: `badge tone-${toneOf(word)}` }, word);

export const outcome = (of: { outcome: string } & Parameters<typeof cause>[0]) =>
  h('span', { class: 'outcome' }, badge(of.outcome), of.reason && h('span', { class: 'faint' }, cause(of)));

/** The escapes of one character beyond ASCII. */
const ESCAPED = /%[c-f][\da-f](?:%[89ab][\da-f])+/gi;

/** A URL with its letters as a browser's address bar shows them. Spaces and invisible characters stay escaped. */
export const readable = (url: string) =>
  url.replace(ESCAPED, (escapes) => {
    const character = new URLSearchParams(`c=${escapes}`).get('c') ?? '';
    return /[\p{C}\p{Z}\p{DI}\ufffd]/u.test(character) ? escapes : character;
  });

/** Links to the dashboard's own view of a URL, never to the site. */
export const urlLink = (url: string, label: Child = readable(url)) =>
  h('a', { href: hrefOf('url', { url }), title: url, dir: 'auto' }, label);

export const pageName = ({ url, title }: { url: string; title: string | null }) =>
  h(
    'div',
    { class: 'page-name' },
    urlLink(url, title || readable(url)),
    title && h('span', { class: 'faint' }, readable(url)),
  );

export const card = (title: string | null, content: Child, aside?: Child) =>
  h('section', { class: 'card' }, title && h('header', {}, h('h2', {}, title), aside), content);

export const command = (line: string) => h('code', {}, `treadlight ${line}`);

export const emptyState = (symbol: string, title: string, advice: Child, action?: Child) =>
  h('div', { class: 'empty' }, icon(symbol), h('h2', {}, title), h('p', {}, advice), action);

export function definitionList(pairs: [string, Child][]) {
  const rows = pairs.map(([name, value]) => (value || value === 0 ? [h('dt', {}, name), h('dd', {}, value)] : null));
  return h('dl', { class: 'facts' }, rows);
}

/** `choices` maps values to labels. An object puts numeric values first, so those need a Map. */
export function select(name: string, label: string, choices: Params | Map<string, string>, chosen = '') {
  const options = (choices instanceof Map ? [...choices] : Object.entries(choices)).map(([value, text]) =>
    h('option', { value, selected: value === chosen }, text),
  );
  return h('select', { name, 'aria-label': label }, options);
}

export const textBox = (name: string, label: string, value?: string) =>
  h('input', { type: 'search', name, value, placeholder: label, 'aria-label': label, autocomplete: 'off' });

export const formValues = (form: HTMLFormElement): Params =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));

/** A row of controls. `apply` gets their values. */
export function toolbar(verb: string, apply: (values: Params) => void, ...controls: Child[]) {
  const onsubmit = (event: Event) => {
    event.preventDefault();
    apply(formValues(event.currentTarget as HTMLFormElement));
  };
  return h('form', { class: 'toolbar', onsubmit }, controls, h('button', { type: 'submit' }, verb));
}

/** Links to the first and the next page of a list. Back leads to the one before. */
export function pager(view: string, values: Params, next?: string | null) {
  if (!next && !values.cursor) return null;
  const link = (cursor: string | null, label: string) =>
    h('a', { class: 'button', href: hrefOf(view, { ...values, cursor }) }, label);
  return h('nav', { class: 'pager', 'aria-label': 'Pages of the list' }, [
    values.cursor && link(null, 'First page'),
    next && link(next, 'Next page'),
  ]);
}
