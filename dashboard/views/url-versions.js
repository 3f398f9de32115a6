import { get, getText } from '../api.js';
import { badge, card, select, toolbar } from '../components/common.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { moment, size } from '../format.js';
import { go } from '../router.js';

const MOST_VERSIONS = 20;
const MOST_CHARACTERS = 100_000;
const LINE_TAGS = { '+': 'ins', '-': 'del', '@': 'small' };

const COLUMNS = [
  { name: 'Version', kind: 'name', cell: ({ version }) => `Version ${version}` },
  { name: 'Title', kind: 'words', cell: ({ title }) => title },
  { name: 'State', cell: ({ endedBy }) => badge(endedBy ?? 'current') },
  { name: 'Size', kind: 'number', cell: (version) => size(version.size ?? 0) },
  { name: 'Since', kind: 'number', cell: ({ changedAt }) => moment(changedAt) },
];

const note = (text) => h('p', { class: 'padded faint' }, text);
const shortened = (text) =>
  text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}\n … (cut short)` : text;
const reading = (label, content) =>
  h('div', { class: 'reading', role: 'region', tabindex: 0, 'aria-label': label }, content);

const paragraphs = (text) =>
  shortened(text)
    .split('\n')
    .map((line) => h('p', { dir: 'auto' }, line));

function diffLines({ diff, otherChanges }) {
  const others = otherChanges.length > 0 ? ` They differ in: ${otherChanges.join(', ')}.` : '';
  if (diff === '') return note(`The visible text is the same.${others}`);
  const [, , ...lines] = shortened(diff).trimEnd().split('\n');
  const line = (text) => h(LINE_TAGS[text[0]] ?? 'span', {}, text[0] === '@' ? text : `${text[0]} ${text.slice(1)}`);
  return reading('The diff', h('div', { class: 'diff' }, lines.map(line)));
}

async function diffCard(url, versions, values) {
  const { from = versions.at(-2).version, to = versions.at(-1).version } = values;
  const choices = (word) => new Map(versions.map(({ version }) => [String(version), `${word} version ${version}`]));
  const chooser = toolbar('Compare', (chosen) => go('url', { url, ...chosen }), [
    select('from', 'From', choices('From'), from),
    select('to', 'To', choices('To'), to),
  ]);
  const content = await get('diff', { url, from, to }).then(diffLines, (error) => note(error.message));
  return card('What changed', content, chooser);
}

async function textCard(url, { version }) {
  const content = await getText('content', { url, version, as: 'text' }).then(
    (text) => text && reading('The text', paragraphs(text)),
    (error) => note(error.message),
  );
  return content && card(`Text of version ${version}`, content);
}

export async function versionCards(url, values) {
  const { items } = await get('versions', { url });
  if (items.length === 0) return null;
  return Promise.all([
    card('Versions', table(COLUMNS, items.slice(-MOST_VERSIONS).reverse())),
    items.length > 1 && diffCard(url, items, values),
    textCard(url, items.at(-1)),
  ]);
}
