import type * as routes from '../../src/features/history/routes.ts';
import { get, getText, type Item, type Result } from '../api.ts';
import { badge, card, select, toolbar } from '../components/common.ts';
import { loadOnce } from '../components/load-once.ts';
import { type Column, table } from '../components/table.ts';
import { type Child, h } from '../dom.ts';
import { moment, size } from '../format.ts';
import { go, type Params } from '../router.ts';

type Version = Item<typeof routes.versions>;

const MAX_VERSIONS = 20;
const MAX_CHARACTERS = 100_000;
const LINE_TAGS: Record<string, 'ins' | 'del' | 'small'> = { '+': 'ins', '-': 'del', '@': 'small' };

const COLUMNS: Column<Version>[] = [
  { name: 'Version', kind: 'name', cell: ({ version }) => `Version ${version}` },
  { name: 'Title', kind: 'words', cell: ({ title }) => title },
  { name: 'State', cell: ({ endedBy }) => badge(endedBy ?? 'current') },
  { name: 'Size', kind: 'number', cell: (version) => size(version.size ?? 0) },
  { name: 'Since', kind: 'number', cell: ({ changedAt }) => moment(changedAt) },
];

const note = (text: string) => h('p', { class: 'padded faint' }, text);
const shortened = (text: string) =>
  text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}\n … (cut short)` : text;
const textRegion = (label: string, content: Child) =>
  h('div', { class: 'text-region', role: 'region', tabindex: 0, 'aria-label': label }, content);

const paragraphs = (text: string) =>
  shortened(text)
    .split('\n')
    .map((line) => h('p', { dir: 'auto' }, line));

function diffLines({ diff, otherChanges }: Result<typeof routes.diff>) {
  const others = otherChanges.length > 0 ? ` They differ in: ${otherChanges.join(', ')}.` : '';
  if (diff === '') return note(`The visible text is the same.${others}`);
  const [, , ...lines] = shortened(diff).trimEnd().split('\n');
  const line = (text: string) =>
    h(LINE_TAGS[text.charAt(0)] ?? 'span', {}, text[0] === '@' ? text : `${text[0]} ${text.slice(1)}`);
  return textRegion('The diff', h('div', { class: 'diff' }, lines.map(line)));
}

function diffCard(url: string, versions: Version[], values: Params) {
  const numbers = versions.map(({ version }) => String(version));
  const { from = numbers.at(-2), to = numbers.at(-1) } = values;
  const choices = (word: string) => new Map(numbers.map((version) => [version, `${word} version ${version}`]));
  const chooser = toolbar('Compare', (chosen) => go('url', { url, ...chosen }), [
    select('from', 'From', choices('From'), from),
    select('to', 'To', choices('To'), to),
  ]);
  const load = () => get<typeof routes.diff>('/v1/diff', { url, from, to }).then(diffLines);
  return card('What changed', loadOnce(`${from} ${to} ${url}`, load, note), chooser);
}

function textCard(url: string, { version }: Version) {
  const load = async () => {
    const text = await getText<typeof routes.content>('/v1/content', { url, version, as: 'text' });
    return text ? textRegion('The text', paragraphs(text)) : note('It has no text.');
  };
  return card(`Text of version ${version}`, loadOnce(`${version} ${url}`, load, note));
}

export async function versionCards(url: string, values: Params) {
  const { items } = await get<typeof routes.versions>('/v1/versions', { url });
  const latest = items.at(-1);
  if (!latest) return null;
  return [
    card('Versions', table(COLUMNS, items.slice(-MAX_VERSIONS).reverse())),
    items.length > 1 && diffCard(url, items, values),
    textCard(url, latest),
  ];
}
