import type * as frontier from '../../src/features/crawl/routes.ts';
import { post, type Result } from '../api.ts';
import { actionButton, type Feedback, openForm, problemIn } from '../components/feedback.ts';
import { openBlockForm } from '../components/forms.ts';
import { h } from '../dom.ts';
import { cause, relative, when } from '../format.ts';

type Fetched = Result<typeof frontier.fetchNow>;

/** The page shows a later result by itself. */
const WAIT_SECONDS = 10;

/** A clause about the URL where the redirects end. */
function resultOf({ record, detail, notBefore, robotsFetchedAt }: Fetched): Feedback {
  const why = detail ?? cause(record);
  const next = notBefore ? ` Its host's next request is due at ${when(notBefore)}.` : '';
  switch (record.outcome) {
    case 'stored':
      return { text: 'was fetched, and a new version is stored.' };
    case 'unchanged':
      return { text: 'was fetched, and is unchanged.' };
    case 'duplicate':
    case 'near-duplicate':
      return { text: `was fetched, and is a ${record.outcome} of ${record.duplicateOf}.` };
    case 'queued':
      return detail
        ? { text: `failed (${detail}), and will be tried again.${next}`, tone: 'warn' }
        : { text: `is first in its host's queue, and is not fetched yet.${next}`, tone: 'busy' };
    case 'deferred':
      return { text: `is deferred (${why}).${next}`, tone: 'bad' };
    case 'skipped': {
      const age = robotsFetchedAt
        ? ` That copy of robots.txt was read ${relative(robotsFetchedAt, 'just now')}, and holds for a day or until the next recrawl.`
        : '';
      return { text: `was skipped (${why}).${age}`, tone: 'warn' };
    }
    case 'redirect':
      return record.finalUrl === null
        ? { text: 'is in a loop of redirects.', tone: 'bad' }
        : { text: `redirects to ${record.finalUrl}, which is not fetched yet.`, tone: 'busy' };
    default:
      return { text: `${record.outcome === 'failed' ? 'failed' : `is ${record.outcome}`} (${why}).`, tone: 'bad' };
  }
}

async function fetchOnce(url: string, alone: boolean): Promise<Feedback> {
  const request = { url, alone, refuseDuringPause: true, wait: WAIT_SECONDS };
  const fetched = await post<typeof frontier.fetchNow>('/v1/fetch', request);
  const { text, tone } = resultOf(fetched);
  const isElsewhere = fetched.redirected && fetched.record.outcome !== 'redirect';
  return isElsewhere
    ? { text: `It redirects to ${fetched.record.url}, which ${text}`, tone: tone ?? 'calm' }
    : { text: `It ${text}`, tone };
}

function offerToFetchAlone(url: string) {
  const fields = h('p', {}, 'You can fetch just this page. To crawl its whole site, add it as a seed instead.');
  openForm({ title: "This URL is outside the crawl's scope", verb: 'Fetch this page', fields }, () =>
    fetchOnce(url, true),
  );
}

async function fetchNow(url: string): Promise<Feedback | null> {
  try {
    return await fetchOnce(url, false);
  } catch (error) {
    const { code, until } = problemIn(error);
    if (code === 'paused')
      return { text: 'The crawl is paused, so nothing was fetched. Resume it first.', tone: 'warn' };
    if (until) return { text: `The site takes no request until ${when(until)}, so nothing was queued.`, tone: 'warn' };
    if (code !== 'scope') throw error;
    offerToFetchAlone(url);
    return null;
  }
}

/** The buttons on a URL's page. */
export const urlActions = (url: string) =>
  h('div', { class: 'buttons' }, [
    actionButton('Fetch now', url, () => fetchNow(url)),
    h('button', { type: 'button', onclick: () => openBlockForm(new URL(url).hostname) }, 'Block host'),
  ]);
