import { expect, test } from 'vitest';
import { openContext } from '../../../src/app/open-context.ts';
import { steadyClock } from '../../support/clocks.ts';
import { collect, describeOnBothStores } from '../../support/crawl.ts';
import { page, redirect, startSite } from '../../support/site.ts';

describeOnBothStores('audit', (newStore) => {
  test("agrees with the server's own log", async () => {
    const robots = 'User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow: /private\nCrawl-delay: 0.05\n';
    const pages = {
      '/robots.txt': robots,
      '/': page('home', '/moved', '/missing', '/broken', '/private'),
      '/moved': redirect('/a'),
      '/a': page('a'),
      '/broken': 500,
    };
    const clock = steadyClock();
    const site = await startSite(pages, { now: clock.now });
    const crawl = await newStore().crawl(site.url(), { retries: 1, clock });
    const log = await collect(crawl.auditLog(site.hostname));
    expect(log.map(({ url }) => url)).toEqual(site.requests.map(({ path }) => site.url(path)));
    for (const [i, { startedAt, durationMs }] of log.entries()) {
      expect(site.requests[i].at - Date.parse(startedAt)).toBeGreaterThanOrEqual(0);
      expect(site.requests[i].at - Date.parse(startedAt)).toBeLessThanOrEqual(durationMs);
    }
    const audit = await crawl.audit(site.url('/any/page'));
    expect(audit).toMatchObject({
      host: site.hostname,
      requests: 7,
      peakPerMinute: 7,
      bytes: robots.length + pages['/'].length + pages['/a'].length,
      statuses: { 200: 3, 301: 1, 404: 1, 500: 2 },
      workers: { [log[0].worker]: 7 },
      robots: [{ url: site.url('/robots.txt'), crawlDelayMs: 50, rules: [{ line: 5, text: 'Disallow: /private' }] }],
    });
    expect(audit.shortestGapMs).toBeGreaterThanOrEqual(50);
    expect(audit.shortestGapMs).toBeLessThanOrEqual(Math.min(...site.gaps()));
    expect((await crawl.audit(site.hostname, { since: log[4].startedAt })).requests).toBe(3);
    expect(await crawl.audit('never.example')).toMatchObject({ requests: 0, shortestGapMs: null, robots: [] });
  });

  test('says, as "why" does, when only the start of a robots.txt counted', async () => {
    const robots = `User-agent: *\n${'# padding\n'.repeat(60_000)}Disallow: /\n`;
    const site = await startSite({ '/robots.txt': robots, '/': page('home') });
    const crawl = await newStore().crawl(site.url());
    expect((await crawl.audit(site.hostname)).robots).toMatchObject([{ rules: [], truncated: true }]);
    expect(await crawl.why(site.url())).toMatchObject({ outcome: 'stored', robotsTruncated: true });
  });

  test('pages through a long log, and covers the whole domain when that shares a delay', async () => {
    const store = newStore();
    const crawl = await store.open({ politeBy: 'domain' });
    await crawl.seed(['http://www.example.com/']);
    const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
    // Seven requests share each time, so pages end in the middle of one.
    const rows = Array.from({ length: 4500 }, (_, i) => ({
      url: `http://${i % 2 ? 'www' : 'shop'}.example.com/${i}`,
      at: 1_000_000 + 100 * Math.floor(i / 7),
    }));
    const sql = `INSERT INTO attempts (host, key, short_url, cycle, worker, started_at, duration_ms, sent, status, error, bytes)
                 SELECT 'example.com', '', r.url, 1, 'w', r.at, 0, 1, 200, '', 2 FROM rows r`;
    const db = await context.database();
    await db.transaction((tx) => tx.bulk({ columns: { url: 'text', at: 'bigint' }, sql }, rows));
    await context.close();
    const log = await collect(crawl.auditLog('shop.example.com'));
    expect(log.map(({ url }) => url).sort()).toEqual(rows.map(({ url }) => url).sort());
    const totals = { host: 'example.com', requests: 4500, bytes: 9000, peakPerSecond: 70, peakPerMinute: 4200 };
    expect(await crawl.audit('www.example.com')).toMatchObject(totals);
    expect(await crawl.setHostDelay('shop.example.com', '20s')).toMatchObject({ host: 'example.com', delayMs: 20_000 });
  });
});
