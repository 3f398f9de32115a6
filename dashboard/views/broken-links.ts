import type * as routes from '../../src/features/links/routes.ts';
import { get, type Item } from '../api.ts';
import { card, command, emptyState, outcome, textBox, toolbar, urlLink } from '../components/common.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { clock, counted, number } from '../format.ts';
import { currentLocation, go, refreshNow } from '../router.ts';
import type { Status, View } from '../view.ts';

type Link = Item<typeof routes.broken>;

/** The broken links to one URL. */
interface Target {
  first: Link;
  pages: number;
  examples: Link[];
  latestPage: string;
}

/** Finding broken links reads every stored page, so it is done once, and only while the view is open. */
interface Scan {
  host: string | undefined;
  startedAt: number;
  /** The crawl's counts at the start. */
  counts: string;
  /** Null at the end. */
  cursor: string | undefined | null;
  pages: number;
  unchecked: number;
  targets: Map<string, Target>;
  /** Links to targets past the limit. */
  unlisted: number;
  /** Resolves when the reading stops, to the failure if that is why. */
  reading?: Promise<Error | null> | undefined;
}

const MAX_TARGETS = 500;
const MAX_EXAMPLES = 3;
const PATIENCE_MS = 300;

let latest: Scan | undefined;

const pause = (ms: number) => new Promise<undefined>((resolve) => setTimeout(resolve, ms));

const countsOf = ({ outcomes, cycles }: Status) => JSON.stringify([outcomes, cycles[0]?.label]);

function newScan(host: string | undefined, status: Status): Scan {
  const found = { pages: 0, unchecked: 0, targets: new Map(), unlisted: 0 };
  return { host, startedAt: Date.now(), counts: countsOf(status), cursor: undefined, ...found };
}

function addLink(scan: Scan, link: Link) {
  const target = scan.targets.get(link.to) ?? { first: link, pages: 0, examples: [], latestPage: '' };
  if (target.pages === 0 && scan.targets.size >= MAX_TARGETS) scan.unlisted++;
  else if (target.latestPage !== link.from) {
    target.latestPage = link.from;
    if (++target.pages <= MAX_EXAMPLES) target.examples.push(link);
    scan.targets.set(link.to, target);
  }
}

const isWatched = (scan: Scan) => scan === latest && currentLocation().view === 'links' && !document.hidden;

async function readOn(scan: Scan) {
  while (scan.cursor !== null && isWatched(scan)) {
    const [{ host, cursor }, startedAt] = [scan, Date.now()];
    const part = await get<typeof routes.broken>('/v1/broken-links', { host, cursor, limit: 1000 });
    for (const link of part.items) addLink(scan, link);
    scan.pages += part.pages;
    scan.unchecked += part.unchecked;
    scan.cursor = part.next;
    // The server may be crawling too, so it gets as long again for that.
    if (part.next) await pause(Date.now() - startedAt);
  }
}

/** Keeps the scan going, and waits a moment for it. A failure is thrown once, and the next call goes on from there. */
async function advance(scan: Scan) {
  scan.reading ??= readOn(scan).then(
    () => null,
    (error: Error) => error,
  );
  const ending = await Promise.race([scan.reading, pause(PATIENCE_MS)]);
  if (ending !== undefined) scan.reading = undefined;
  if (ending) throw ending;
}

const example = ({ from, text, kind }: Link) => h('div', {}, urlLink(from), ' ', text ? `“${text}”` : `(${kind})`);

const COLUMNS: Column<Target>[] = [
  { name: 'Leads to', kind: 'name', cell: ({ first }) => h('div', { class: 'wraps' }, urlLink(first.to)) },
  { name: 'Outcome', kind: 'state', cell: ({ first }) => outcome({ ...first, outcome: first.outcome ?? 'unknown' }) },
  {
    name: 'Found on',
    kind: 'words',
    cell: ({ examples, pages }) => [
      examples.map(example),
      pages > MAX_EXAMPLES && `and ${number(pages - MAX_EXAMPLES)} more`,
    ],
  },
  { name: 'Pages', kind: 'number', cell: ({ pages }) => number(pages) },
];

function checkAgain() {
  latest = undefined;
  refreshNow();
}

function progress(scan: Scan, status: Status) {
  const pages = counted(scan.pages, 'stored page');
  const isOutdated = scan.counts !== countsOf(status);
  return h('p', { class: `notice tone-${isOutdated ? 'warn' : 'quiet'}` }, [
    scan.cursor === null
      ? `Checked ${pages} at ${clock(scan.startedAt)}.`
      : `Still checking, with ${pages} read so far.`,
    isOutdated && ' The crawl has gone on since this check began.',
    scan.unchecked > 0 && [
      ` Never requested, and so not checked: ${counted(scan.unchecked, 'link')}. `,
      command('recrawl --check-links'),
      ' also tries outside links and assets.',
    ],
    scan.unlisted > 0 && [
      ` Not listed: ${counted(scan.unlisted, 'more link')}. `,
      command('links --broken'),
      ' lists all.',
    ],
  ]);
}

export const brokenLinks: View = {
  title: 'Broken links',
  loadingText: 'Reading the stored pages…',
  controls: ({ host }) =>
    toolbar(
      'Check again',
      (chosen) => {
        go('links', chosen);
        checkAgain();
      },
      textBox('host', 'On the pages of this host', host),
    ),
  async render({ host }, status) {
    const scan = latest && latest.host === host ? latest : newScan(host, status);
    latest = scan;
    await advance(scan);
    const targets = [...scan.targets.values()].sort((a, b) => b.pages - a.pages);
    const advice = 'A link is broken if its target fails, is gone, or is on a host that cannot be reached.';
    const none = scan.cursor === null && card(null, emptyState('links', 'No broken link was found', advice));
    return [progress(scan, status), targets.length > 0 ? card(null, table(COLUMNS, targets)) : none];
  },
};
