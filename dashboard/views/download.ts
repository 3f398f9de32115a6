import type * as routes from '../../src/features/export/routes.ts';
import { get, getBlob, type Item, type QueryValue } from '../api.ts';
import { select } from '../components/common.ts';
import { field, openForm, toastError } from '../components/feedback.ts';
import { icon } from '../components/icons.ts';
import { h } from '../dom.ts';
import { size } from '../format.ts';
import type { Params } from '../router.ts';

type Format = Item<typeof routes.formats>;
type Selection = Record<'host' | 'cycle' | 'all' | 'outcome', QueryValue>;

const EXTRAS = {
  '': 'Nothing more',
  markdown: 'Its Markdown',
  text: 'Its text',
  html: 'Its source',
  links: 'Its links',
};
const PURPOSES = {
  '': 'Keep every page',
  search: 'Those that refuse search',
  'ai-input': 'Those that refuse ai-input',
  'ai-train': 'Those that refuse ai-train',
};

/** A link cannot carry the token, so the file is fetched first, and then handed to the browser. */
async function download(selection: Selection, { name, fileName }: Format, { with: extras, purpose }: Params) {
  const query = { ...selection, format: name, with: extras, purpose };
  // With a signal of its own, it goes on when the user opens another view.
  const file = await getBlob<typeof routes.download>('/v1/export', query, { signal: new AbortController().signal });
  const href = URL.createObjectURL(file);
  h('a', { href, download: fileName }).click();
  URL.revokeObjectURL(href);
  return { text: `Downloaded ${fileName}, ${size(file.size)}.` };
}

async function openDownloadForm(selection: Selection, what: string) {
  const { items: formats } = await get<typeof routes.formats>('/v1/export/formats');
  const format = select(
    'format',
    'Format',
    new Map(formats.map(({ name, fileName }) => [name, `${name} (${fileName})`])),
  );
  const extras = select('with', 'Add to each record', EXTRAS);
  const chosen = () => formats[format.selectedIndex] as Format;
  format.onchange = () => {
    extras.disabled = !chosen().takesExtras;
  };
  const fields = [
    field('Format', format, 'For a folder of files, or a very large export, use the command "export".'),
    field('Add to each record', extras, ''),
    field(
      'Leave out pages',
      select('purpose', 'Leave out pages', PURPOSES),
      'A site can refuse some uses of its pages.',
    ),
  ];
  openForm({ title: `Download ${what}`, verb: 'Download', fields }, (values) => download(selection, chosen(), values));
}

/** `what` names the selection, such as `120 pages`. */
export function downloadButton(selection: Selection, what: string) {
  const onclick = () => openDownloadForm(selection, what).catch(toastError);
  return h('button', { type: 'button', name: 'download', onclick }, icon('download'), 'Download');
}
