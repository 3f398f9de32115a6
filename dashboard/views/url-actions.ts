import type * as frontier from '../../src/features/crawl/routes.ts';
import { post } from '../api.ts';
import { actionButton } from '../components/feedback.ts';
import { openBlockForm } from '../components/forms.ts';
import { h } from '../dom.ts';
import { cause } from '../format.ts';

async function fetchNow(url: string) {
  const { state, record } = await post<typeof frontier.fetchNow>('/v1/fetch', { url });
  if (state === 'waiting') return "It is at the front of its host's queue, and still waiting.";
  return `Its outcome is now ${record.outcome}${record.reason ? ` (${cause(record)})` : ''}.`;
}

/** The buttons on a URL's page. */
export const urlActions = (url: string) =>
  h('div', { class: 'buttons' }, [
    actionButton('Fetch now', url, () => fetchNow(url)),
    h('button', { type: 'button', onclick: () => openBlockForm(new URL(url).hostname) }, 'Block host'),
  ]);
