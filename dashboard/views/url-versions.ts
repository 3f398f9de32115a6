import type * as routes from '../../src/features/history/routes.ts';
import { get, getText, type Item, type Result } from '../api.ts';
import { badge, card, select, toolbar } from '../components/common.ts';
import { loadOnce } from '../components/load-once.ts';
import { type Column, table } from '../components/table.ts';
import { type Line, longText, marked } from '../components/text.ts';
import { h } from '../dom.ts';
import { moment, size } from '../format.ts';
import { go, hrefOf, type Params } from '../router.ts';

type Version = Item<typeof routes.versions>;

const MAX_VERSIONS = 20;
const FORMS = { text: 'Text', markdown: 'Markdown', source: 'Source' };
const LINE_TAGS: Record<string, 'ins' | 'del'> = { '+': 'ins', '-': 'del' };

const COLUMNS: Column<Version>[] = [
  { name: 'Version', kind: 'name', cell: ({ version }) => `Version ${version}` },
  { name: 'Title', kind: 'words', cell: ({ title }) => title },
  { name: 'State', cell: ({ endedBy }) => badge(endedBy ?? 'current') },
  { name: 'Size', kind: 'number', cell: (version) => size(version.size ?? 0) },
  { name: 'Since', kind: 'number', cell: ({ changedAt }) => moment(changedAt) },
];

const note = (text: string) => h('p', { class: 'padded faint' }, text);

function diffLines({ diff, otherChanges, marks }: Result<typeof routes.diff>) {
  const others = otherChanges.length > 0 ? ` They differ in: ${otherChanges.join(', ')}.` : '';
  if (diff === '') return note(`The visible text is the same.${others}`);
  function line({ text, start }: Line) {
    const lineStart = diff.lastIndexOf('\n', start) + 1;
    const sign = diff.charAt(lineStart);
    if (sign === '@') return h('small', {}, text);
    const skipped = start === lineStart ? 1 : 0;
    return h(LINE_TAGS[sign] ?? 'span', {}, `${sign} `, marked(text.slice(skipped), marks, start + skipped));
  }
  return longText('The diff', 'diff', diff, line, diff.indexOf('\n@@') + 1);
}

function diffCard(url: string, versions: Version[], values: Params) {
  const numbers = versions.map(({ version }) => String(version));
  const { from = numbers.at(-2), to = numbers.at(-1) } = values;
  const choices = (word: string) => new Map(numbers.map((version) => [version, `${word} version ${version}`]));
  const chooser = toolbar('Compare', (chosen) => go('url', { ...values, ...chosen }), [
    select('from', 'From', choices('From'), from),
    select('to', 'To', choices('To'), to),
  ]);
  const load = () => get<typeof routes.diff>('/v1/diff', { url, from, to, marks: true }).then(diffLines);
  return card('What changed', loadOnce(`${from} ${to} ${url}`, load, note), chooser);
}

function contentCard(url: string, { version, charset }: Version, values: Params) {
  // The source of a binary file, such as a PDF, is no text.
  const forms = Object.entries(FORMS).filter(([name]) => name !== 'source' || charset !== null);
  const as = forms.find(([name]) => name === values.as)?.[0] ?? 'text';
  const tabs = forms.map(([name, label]) =>
    h(
      'a',
      { href: hrefOf('url', { ...values, as: name }), 'data-key': name, 'aria-current': name === as && 'true' },
      label,
    ),
  );
  const load = async () => {
    const text = await getText<typeof routes.content>('/v1/content', { url, version, as });
    if (text === '') return note('It has no text.');
    return longText(`The ${as}`, as === 'text' ? 'prose' : 'code', text, (line) => h('p', { dir: 'auto' }, line.text));
  };
  const chooser = h('nav', { class: 'tabs', 'aria-label': 'Forms of the content' }, tabs);
  return card(`Content of version ${version}`, loadOnce(`${as} ${version} ${url}`, load, note), chooser);
}

/** A media file has versions too, and no text to show or compare. */
export async function versionCards(url: string, values: Params, hasText: boolean) {
  const { items } = await get<typeof routes.versions>('/v1/versions', { url });
  const latest = items.at(-1);
  if (!latest) return null;
  return [
    card('Versions', table(COLUMNS, items.slice(-MAX_VERSIONS).reverse())),
    hasText && items.length > 1 && diffCard(url, items, values),
    hasText && contentCard(url, latest, values),
  ];
}
