import { afterEach, expect, test, vi } from 'vitest';
import { links } from '../../src/features/links/feature.ts';
import { parseUrl } from '../../src/url/parse-url.ts';
import { collect, describeOnBothStores, outcomesOf } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

afterEach(() => vi.restoreAllMocks());

const PATHS = {};

/** Each page names /asset as a probe. */
const onPage = (visit) => ({
  comparable: () => '',
  apply() {
    visit.enqueueOnce(parseUrl('/asset', visit.target.url), 'probe');
    visit.record(PATHS, visit.target.path);
  },
});

describeOnBothStores('an extension', (newStore) => {
  async function crawlWith(extension) {
    vi.spyOn(links, 'extension').mockResolvedValue(extension);
    const site = await startSite({ '/': page('home', '/one'), '/one': page('one'), '/asset': page('asset') });
    const crawl = await newStore().open({ checkLinks: true });
    await crawl.seed([site.url()]);
    await collect(crawl.run());
    return { site, outcomes: await outcomesOf(crawl, site) };
  }

  test('handles its kind, and gets the rows of a visit in the commit of its result', async () => {
    const committed = [];
    const probe = {
      async visit(visit) {
        const reply = await visit.fetch({ plan: () => ({ skip: true }) });
        return reply.ok ? { outcome: 'skipped', reason: 'checked' } : reply.result;
      },
    };
    const { site, outcomes } = await crawlWith({
      load: async () => ({ onPage, handlers: { probe } }),
      async write(_, { results, rowsOf }) {
        const paths = results.map(({ queued }) => new URL(queued.url).pathname);
        for (const path of rowsOf(PATHS)) committed.push([path, paths.includes(path)]);
      },
    });
    expect(site.paths()).toEqual(['/', '/one', '/asset']);
    expect(outcomes['/asset']).toBe('skipped checked');
    expect(committed).toEqual([
      ['/', true],
      ['/one', true],
    ]);
  });

  test('leaves a URL skipped, and unrequested, if its kind has no handler', async () => {
    const { site, outcomes } = await crawlWith({ load: async () => ({ onPage }) });
    expect(site.paths()).toEqual(['/', '/one']);
    expect(outcomes['/asset']).toBe('skipped excluded');
  });
});
