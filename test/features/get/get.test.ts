import { expect, test } from 'vitest';
import { startWorker } from '../../server/served.ts';
import { describeOnBothStores, newStore, outcomesOf } from '../../support/crawl.ts';
import { asPdf, draw, pdf } from '../../support/pdf.ts';
import { moreRequests, startEndlessSite } from '../../support/running.ts';
import { inTurn, page, prose, redirect, startSite } from '../../support/site.ts';
import { BROWSER, describeWithBrowser } from '../render/installed.ts';

const ROBOTS = { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /private' };
const expectPolite = (site, delayMs) => {
  expect(site.requests.filter(({ overlaps }) => overlaps)).toEqual([]);
  expect(Math.min(...site.gaps())).toBeGreaterThan(delayMs - 2);
};

describeOnBothStores('get with a store', (newStore) => {
  test("keeps the crawl's delay, blocks and pause, and leaves its queue alone", async () => {
    const site = await startSite({ '/robots.txt': ROBOTS, '/': page('home'), '/a': page('a', '/b'), '/c': page('c') });
    const store = newStore();
    const operator = await store.open({ delay: '60ms' });
    await operator.seed([site.url()]);
    const crawl = await store.open({ delay: 0 });
    const got = await Promise.all(['/a', '/c'].map((path) => crawl.get(site.url(path))));
    expect(got.map(({ title }) => title)).toEqual(['a', 'c']);
    await operator.block(site.url('/c'));
    expect(await crawl.get(site.url('/c'))).toMatchObject({ hasContent: false, reason: 'blocked' });
    await operator.pause();
    expect(await crawl.get(site.url('/a'))).toMatchObject({ hasContent: false, reason: 'paused' });
    await operator.resume();
    expect(await outcomesOf(operator, site)).toEqual({ '/': 'queued' });

    await operator.work();
    expect(await outcomesOf(operator, site)).toEqual({ '/': 'stored' });
    expect(site.requests.map(({ path }) => path).sort()).toEqual(['/', '/a', '/c', '/robots.txt']);
    expectPolite(site, 60);
  });

  test('takes a turn at a host that a worker is crawling', async () => {
    const site = await startEndlessSite(1);
    const store = newStore();
    const worker = await store.open({ delay: '30ms' });
    await worker.seed([site.url()]);
    await startWorker(worker);
    await moreRequests(site, 3);
    const crawl = await store.open({ contact: 'guest@example.com' });
    expect(await crawl.get(site.url('/p999999'))).toMatchObject({ hasContent: true });
    await moreRequests(site, 3);
    const asked = site.requests.filter(({ headers }) => headers['user-agent'].includes('guest@'));
    expect(asked.map(({ path }) => path)).toEqual(['/p999999']);
    expectPolite(site, 30);
  });
});

test('every page has content or a reason', async () => {
  const other = await startSite({ '/robots.txt': 503, '/': page('other') }, { host: 2 });
  const unallowed = await startSite({ '/': page('unallowed') }, { host: 3 });
  const site = await startSite({
    '/robots.txt': ROBOTS,
    '/moved': redirect('/docs/'),
    '/docs/': { headers: { 'X-Shelf': 'a' }, body: page('docs', 'next') },
    '/to-private': redirect('/private'),
    '/to-other': redirect(other.url()),
    '/to-unallowed': redirect(unallowed.url()),
    '/loop': redirect('/loop'),
    '/image': { headers: { 'content-type': 'image/gif' }, body: 'GIF89a' },
    '/paper': asPdf(pdf([draw('Herons stand still.', { y: 100 })], { info: { Title: 'Herons' } })),
    '/notes.md': { headers: { 'content-type': 'application/octet-stream' }, body: '# Café\n' },
    '/damaged': asPdf('%PDF-1.4 and no more'),
    '/large': 'x'.repeat(5000),
    '/flaky': inTurn(500, 500, page('flaky')),
    '/busy': { status: 429, headers: { 'retry-after': '3600' } },
  });
  const store = newStore();
  const options = { allowNet: ['127.0.0.1', '127.0.0.2'], maxSize: '4KB' };
  const crawl = await store.open(options);
  const docs = await crawl.get(site.url('/moved'));
  expect(docs).toMatchObject({ url: site.url('/moved'), finalUrl: site.url('/docs/'), status: 200, title: 'docs' });
  expect(await docs.links()).toEqual([{ url: site.url('/docs/next'), text: 'next' }]);
  expect(docs.headers['x-shelf']).toBe('a');
  const paper = await crawl.get(site.url('/paper'));
  expect([paper.title, paper.charset, await paper.markdown()]).toEqual(['Herons', null, 'Herons stand still.\n']);
  expect(await (await crawl.get(site.url('/notes.md'))).markdown()).toBe('# Café\n');

  const reasons = {
    '/damaged': 'damaged',
    '/to-private': 'robots',
    '/to-other': 'robots-unreachable',
    '/to-unallowed': 'address',
    '/loop': 'redirect-loop',
    '/image': 'content-type',
    '/large': 'too-large',
    '/missing': 'status',
    '/flaky': 'status',
  };
  for (const [path, reason] of Object.entries(reasons))
    expect(await crawl.get(site.url(path)), path).toMatchObject({ hasContent: false, reason });
  expect([site.paths().includes('/private'), other.paths(), unallowed.requests]).toEqual([false, [], []]);
  expect(await (await store.open({ ...options, retries: 1 })).get(site.url('/flaky'))).toMatchObject({
    title: 'flaky',
  });

  await crawl.get(site.url('/busy'));
  const refused = await crawl.get(site.url('/docs/'));
  expect(refused.reason).toBe('retry-after');
  await expect(refused.markdown()).rejects.toMatchObject({ code: 'not-found' });
  await expect(crawl.get('file:///etc/hosts')).rejects.toMatchObject({ code: 'invalid-url' });
});

test("a crawl's headers go to another site only when asked, and a signal ends a wait", async () => {
  const site = await startSite({ '/': page('home') });
  const store = newStore();
  const crawl = await store.open({ header: 'X-Team: a' });
  await crawl.seed([]);
  await crawl.get(site.url());
  await crawl.get(site.url(), { sendHeaders: true });
  expect(site.requests.map(({ headers }) => headers['x-team'])).toEqual([undefined, undefined, 'a']);

  const slow = await store.open({ delay: '1m' });
  await expect(slow.get(site.url(), { signal: AbortSignal.timeout(100) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
  expect(site.requests).toHaveLength(3);
});

test('a page names its opt-outs, and is withheld from a purpose that it refuses', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nContent-Signal: ai-train=no',
    '/.well-known/tdmrep.json': JSON.stringify([{ location: '/reserved', 'tdm-reservation': 1 }]),
    '/': page('home'),
    '/reserved': page('reserved'),
    '/tagged': `<meta name=robots content=noai>${page('tagged')}`,
  });
  const store = newStore();
  const optOuts = ['ai-input', 'ai-train'];
  expect(await (await store.open()).get(site.url('/tagged'))).toMatchObject({ hasContent: true, optOuts });
  const crawl = await store.open({ purpose: 'ai-input' });
  expect(await crawl.get(site.url())).toMatchObject({ hasContent: true, optOuts: ['ai-train'] });
  for (const [path, source] of Object.entries({ '/reserved': /tdmrep.json rule 1/, '/tagged': /noai/ })) {
    const detail = expect.stringMatching(source);
    expect(await crawl.get(site.url(path))).toMatchObject({ hasContent: false, reason: 'opt-out', detail, optOuts });
  }
  expect(site.paths()).toEqual(['/tagged', '/', '/.well-known/tdmrep.json', '/reserved', '/tagged']);
});

describeWithBrowser('get that renders', () => {
  test('runs scripts through the same gate, and follows their redirects', async () => {
    const shell = '<title>App</title><div id=app></div><script src=/private.js></script><script src=/app.js></script>';
    const site = await startSite({
      '/robots.txt': ROBOTS,
      '/': shell,
      '/old': '<div id=app></div><script>location.replace("/")</script>',
      '/app.js': { headers: { 'content-type': 'text/javascript' }, body: `app.textContent = '${prose('app')}'` },
    });
    const crawl = await newStore().open({ delay: '20ms', browser: BROWSER });
    expect(await crawl.get(site.url())).toMatchObject({ needsScript: true, rendered: false });
    for (const path of ['/', '/old']) {
      const got = await crawl.get(site.url(path), { render: 'always' });
      expect(got).toMatchObject({ finalUrl: site.url(), needsScript: false, rendered: true });
      expect(await got.markdown()).toContain(prose('app'));
    }
    expect(site.paths()).toEqual(['/', '/', '/app.js', '/old', '/']);
    expectPolite(site, 20);
  });
});
