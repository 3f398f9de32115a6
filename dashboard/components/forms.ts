import type * as complaints from '../../src/features/complaints/routes.ts';
import type * as frontier from '../../src/features/crawl/routes.ts';
import { post } from '../api.ts';
import { h } from '../dom.ts';
import { counted, duration } from '../format.ts';
import type { Params } from '../router.ts';
import { field, openForm } from './feedback.ts';
import { icon } from './icons.ts';

async function addSeeds({ urls = '' }: Params) {
  const { items } = await post<typeof frontier.add>('/v1/frontier', { urls: urls.split(/\s+/).filter(Boolean) });
  const skipped = items.filter(({ outcome }) => outcome === 'skipped');
  if (skipped[0] && skipped.length === items.length)
    throw new Error(`${skipped[0].url} is skipped: ${skipped[0].detail}.`);
  const note = skipped.length > 0 ? ` A rule skips ${skipped.length} of them.` : '';
  return `Added ${counted(items.length, 'seed')}.${note}`;
}

function openSeedForm() {
  const box = h('textarea', { name: 'urls', rows: 5, required: true, placeholder: 'https://example.com/' });
  const fields = field('URLs', box, 'One a line, up to 1,000. Their sites come into scope.');
  openForm({ title: 'Add seeds', verb: 'Add', fields }, addSeeds);
}

export const seedButton = () =>
  h('button', { type: 'button', class: 'primary', onclick: openSeedForm }, icon('add'), 'Add seeds');

async function block({ pattern = '', reason, purge }: Params) {
  const made = await post<typeof complaints.block>('/v1/blocks', {
    pattern,
    reason: reason || undefined,
    purge: !!purge,
  });
  const note = made.purged ? ` Removed ${counted(made.purged.urls, 'stored page')}.` : '';
  return [`Blocked ${made.pattern}. Requests stop within five seconds.${note}`, ...made.remaining].join(' ');
}

export function openBlockForm(pattern = '') {
  const what = h('input', { name: 'pattern', value: pattern, required: true, placeholder: 'example.com' });
  const purge = h('input', { type: 'checkbox', name: 'purge' });
  const fields = [
    field('What to block', what, 'A domain with its subdomains, a URL prefix, an address range or a glob.'),
    field('Reason', h('input', { name: 'reason', autofocus: pattern !== '' }), 'Kept with the block, for your team.'),
    h('label', { class: 'checkbox' }, purge, 'Also delete what was stored from it'),
  ];
  openForm({ title: 'Block', verb: 'Block', isDestructive: true, fields }, block);
}

export function openDelayForm(host: string) {
  async function submit({ delay }: Params) {
    const { delayMs } = await post<typeof complaints.delay>('/v1/hosts/delay', { host, delay: delay || null });
    return `The delay for ${host} is now ${duration(delayMs)}.`;
  }
  const box = h('input', { name: 'delay', placeholder: '20s' });
  const fields = field('Delay between requests', box, "Such as 500ms, 20s or 2m. Leave it empty for the crawl's own.");
  openForm({ title: `Set the delay for ${host}`, verb: 'Set', fields }, submit);
}
