import type * as complaints from '../../src/features/complaints/routes.ts';
import type * as frontier from '../../src/features/crawl/routes.ts';
import { get, post, type Result } from '../api.ts';
import { h } from '../dom.ts';
import { counted, delayInForce, exactDuration } from '../format.ts';
import type { Params } from '../router.ts';
import { type Feedback, field, openForm, toastError } from './feedback.ts';
import { icon } from './icons.ts';

type SeedEntry = Result<typeof frontier.addSeeds>['lines'][number];
type HostDelay = Result<typeof complaints.delay>;

const isTrouble = (result: SeedEntry['result']) => result === 'fault' || result === 'skipped';

function seedLine({ line, url, result, detail }: SeedEntry) {
  const text = {
    added: `${url} was added`,
    known: `${url} is a seed already`,
    repeat: `${url} is ${detail}`,
    skipped: `${url} will not be fetched: ${detail}`,
    fault: detail,
  }[result];
  return h('li', { class: isTrouble(result) ? 'form-error' : 'faint' }, `Line ${line}: ${text}.`);
}

/** Takes the text untrimmed, so that the numbers are those of its lines in the box. */
async function addSeeds(text: string): Promise<Feedback> {
  const { added, lines, notes } = await post<typeof frontier.addSeeds>('/v1/seeds', { text });
  const summary = added > 0 ? `Added ${counted(added, 'seed')}.` : 'No seed was added.';
  if (added === lines.length && notes.length === 0) return { text: summary };
  const items = [notes.map((note) => h('li', {}, note)), lines.map(seedLine)];
  const troubles = lines.filter(({ result }) => isTrouble(result)).length;
  const warning = troubles > 0 ? ` There is a problem with ${counted(troubles, 'line')}.` : '';
  return { text: summary + warning, tone: 'warn', details: h('ul', { tabindex: 0, 'aria-label': 'Lines' }, items) };
}

function openSeedForm() {
  const box = h('textarea', {
    name: 'urls',
    rows: 5,
    required: true,
    wrap: 'off',
    placeholder: 'https://example.com/',
  });
  const fields = field(
    'URLs',
    box,
    'One URL or domain a line, up to 1,000, as in a seed file. Their sites come into scope.',
  );
  openForm({ title: 'Add seeds', verb: 'Add', fields }, () => addSeeds(box.value));
}

export const seedButton = () =>
  h('button', { type: 'button', class: 'primary', onclick: openSeedForm }, icon('add'), 'Add seeds');

async function block({ pattern = '', reason, purge }: Params): Promise<Feedback> {
  const made = await post<typeof complaints.block>('/v1/blocks', {
    pattern,
    reason: reason || undefined,
    purge: !!purge,
  });
  const note = made.purged ? ` Removed ${counted(made.purged.urls, 'stored page')}.` : '';
  const text = [`Blocked ${made.pattern}. Requests stop within five seconds.${note}`, ...made.remaining].join(' ');
  return { text, tone: made.remaining.length > 0 ? 'warn' : undefined };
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

const ourDelay = ({ delayMs, hasOwnDelay }: HostDelay) => delayInForce(delayMs, hasOwnDelay ? 'host' : 'crawl');
const longerDelay = ({ inForce }: HostDelay) => inForce && delayInForce(inForce.delayMs, inForce.cause);

async function setDelay(host: string, delay: string | null): Promise<Feedback> {
  const result = await post<typeof complaints.delay>('/v1/hosts/delay', { host, delay });
  const longer = longerDelay(result);
  return longer
    ? { text: `The delay in force for ${host} is ${longer}, which is longer than ${ourDelay(result)}.`, tone: 'warn' }
    : { text: `The delay for ${host} is now ${ourDelay(result)}.` };
}

function showDelayForm(current: HostDelay) {
  const { host, delayMs, hasOwnDelay } = current;
  const value = hasOwnDelay && exactDuration(delayMs);
  const box = h('input', { name: 'delay', value, required: true, placeholder: '20 s', autocomplete: 'off' });
  const hint = `Such as 500 ms, 20 s or 2 min. In force now: ${longerDelay(current) ?? ourDelay(current)}.`;
  const fields = field('Delay between requests', box, hint);
  const other = hasOwnDelay && { label: "Use the crawl's", action: () => setDelay(host, null) };
  openForm({ title: `Set the delay for ${host}`, verb: 'Set', fields, other }, ({ delay = '' }) =>
    setDelay(host, delay),
  );
  box.select();
}

export const openDelayForm = (host: string) =>
  get<typeof complaints.currentDelay>('/v1/hosts/delay', { host }).then(showDelayForm, toastError);
