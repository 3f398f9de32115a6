import { post } from '../api.js';
import { h } from '../dom.js';
import { counted, duration } from '../format.js';
import { field, openForm } from './feedback.js';
import { icon } from './icons.js';

async function addSeeds({ urls }) {
  const { items } = await post('frontier', { urls: urls.split(/\s+/).filter(Boolean) });
  const skipped = items.filter(({ outcome }) => outcome === 'skipped');
  if (skipped.length === items.length) throw new Error(`${skipped[0].url} is skipped: ${skipped[0].detail}.`);
  const note = skipped.length > 0 ? ` A rule skips ${skipped.length} of them.` : '';
  return `Added ${counted(items.length, 'seed')}.${note}`;
}

function openSeedForm() {
  const box = h('textarea', { name: 'urls', rows: 5, required: true, placeholder: 'https://example.com/' });
  const fields = field('URLs', box, 'One a line, up to 1,000. Their sites come into scope.');
  openForm({ title: 'Add seeds', verb: 'Add', fields, submit: addSeeds });
}

export const seedButton = () =>
  h('button', { type: 'button', class: 'primary', onclick: openSeedForm }, icon('add'), 'Add seeds');

async function block({ pattern, reason, purge }) {
  const made = await post('blocks', { pattern: pattern.trim(), reason: reason.trim() || undefined, purge: !!purge });
  const note = made.purged ? ` Removed ${counted(made.purged.urls, 'stored page')}.` : '';
  return [`Blocked ${made.pattern}. Requests stop within five seconds.${note}`, ...made.remaining].join(' ');
}

export function openBlockForm(pattern = '') {
  const what = h('input', { name: 'pattern', value: pattern, required: true, placeholder: 'example.com' });
  const fields = [
    field('What to block', what, 'A domain with its subdomains, a URL prefix, an address range or a glob.'),
    field('Reason', h('input', { name: 'reason', autofocus: pattern !== '' }), 'Kept with the block, for your team.'),
    h(
      'label',
      { class: 'tick' },
      h('input', { type: 'checkbox', name: 'purge' }),
      'Also delete what was stored from it',
    ),
  ];
  openForm({ title: 'Block', verb: 'Block', isDrastic: true, fields, submit: block });
}

export function openDelayForm(host) {
  async function submit({ delay }) {
    const { delayMs } = await post('hosts/delay', { host, delay: delay.trim() || null });
    return `The delay for ${host} is now ${duration(delayMs)}.`;
  }
  const box = h('input', { name: 'delay', placeholder: '20s' });
  const fields = field('Delay between requests', box, "Such as 500ms, 20s or 2m. Leave it empty for the crawl's own.");
  openForm({ title: `Set the delay for ${host}`, verb: 'Set', fields, submit });
}
