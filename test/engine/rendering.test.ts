import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { TreadlightError } from '../../src/core/errors.ts';
import { links as feature } from '../../src/features/links/feature.ts';
import { newStore as anyStore, collect, describeOnBothStores, outcomesOf, recordsOf } from '../support/crawl.ts';
import { concatenating, shell } from '../support/renderer.mjs';
import { until } from '../support/running.ts';
import { describeWith } from '../support/servers.ts';
import { inTurn, links, page, prose, redirect, startSite } from '../support/site.ts';

afterEach(() => vi.restoreAllMocks());

function useRenderer(renderer) {
  vi.spyOn(feature, 'extension').mockResolvedValue({
    load: async () => ({ renderer: { ...concatenating, ...renderer } }),
  });
}

const tagged =
  (body, etag = '"1"') =>
  (request) =>
    request.headers['if-none-match'] === etag ? 304 : { headers: { etag }, body };

const requestsFor = (site, path) => site.requests.filter((request) => request.path === path);

describeOnBothStores('a renderer', (newStore) => {
  const recrawl = (crawl) => crawl.recrawl({ all: true }).then(() => crawl.work());

  test('gives a page its content, links and robots meta, so one shell at many URLs is many pages', async () => {
    const parts = {
      '/': page('home', '/a', '/hidden', '/static'),
      '/a': page('a'),
      '/hidden': '<meta name=robots content=noindex>',
    };
    useRenderer({ render: async (_, { url }) => ({ type: 'document', html: parts[new URL(url).pathname] }) });
    const site = await startSite({ '/': shell(), '/a': shell(), '/hidden': shell(), '/static': page('static') });
    const crawl = await newStore().crawl(site.url());
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/': { outcome: 'stored', title: 'home', rendered: true },
      '/a': { outcome: 'stored', title: 'a', rendered: true },
      '/hidden': { reason: 'noindex', rendered: false },
      '/static': { outcome: 'stored', rendered: false },
    });
    expect(site.paths()).toEqual(['/', '/a', '/hidden', '/static']);
    expect(await (await crawl.page(site.url('/a'))).html()).toBe(parts['/a']);
  });

  test('renders the stored reply again after a 304, and revalidates what pages share', async () => {
    useRenderer({});
    const site = await startSite({
      '/': tagged(shell('/app.js', '/data')),
      '/app.js': tagged(page('app')),
      '/data': inTurn('<p>first', '<p>first', '<p>second'),
    });
    const crawl = await newStore().crawl(site.url());
    await recrawl(crawl);
    expect((await recordsOf(crawl, site))['/']).toMatchObject({ outcome: 'unchanged', status: 304, rendered: true });
    await recrawl(crawl);
    expect((await recordsOf(crawl, site))['/']).toMatchObject({ outcome: 'stored', status: 304, title: 'app' });
    expect(await (await crawl.page(site.url())).text()).toContain('second');
    for (const path of ['/', '/app.js'])
      expect(requestsFor(site, path).map(({ headers }) => headers['if-none-match'])).toEqual([undefined, '"1"', '"1"']);
  });

  test('never renders an outdated reply: one that changed without changing the page is asked for whole', async () => {
    useRenderer({});
    const pages = { '/': tagged(shell('/old.js')), '/old.js': page('app'), '/new.js': page('app') };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url());
    pages['/'] = tagged(shell('/new.js'), '"2"');
    await recrawl(crawl);
    await recrawl(crawl);
    expect(site.paths()).toEqual(['/', '/old.js', '/', '/new.js', '/', '/new.js']);
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'unchanged' });
  });

  test('can redirect, keep the page as it came, or retry, and a failure never replaces a rendered version', async () => {
    const good = { type: 'document', html: page('good', '/below') };
    const results = {
      '/moved': [{ type: 'redirect' }],
      '/spins': [{ type: 'unrendered', detail: 'it spins' }],
      '/flaky': [{ type: 'retry', detail: '503' }, good, { type: 'retry', detail: '503' }],
    };
    useRenderer({
      async render(_, { url }) {
        const list = results[new URL(url).pathname];
        return { url: site.url('/end'), ...(list.length > 1 ? list.shift() : list[0]) };
      },
    });
    const site = await startSite((path) => (results[path] ? shell(path) : path === '/robots.txt' ? 404 : page(path)));
    const crawl = await newStore().crawl(Object.keys(results).map(site.url), { retries: 1 });
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/moved': { outcome: 'redirect', finalUrl: site.url('/end') },
      '/spins': { outcome: 'stored', reason: 'unrendered', rendered: false },
      '/flaky': { outcome: 'stored', attempts: 2, rendered: true },
    });
    // That list advises --render, which is on already.
    expect((await crawl.status()).shells).toEqual([]);
    await recrawl(crawl);
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/spins': { outcome: 'unchanged', reason: 'unrendered' },
      '/flaky': { outcome: 'dead', reason: 'unrendered', title: 'good', rendered: true },
    });
  });

  test('makes routes pages of their own, with one request for their shell', async () => {
    const html = (url) => page(new URL(url).hash || 'home', '#/a', '/#!b', '#/a#part', '#/', '#top', '/old#/c');
    useRenderer({ followsRoutes: true, render: async (_, { url }) => ({ type: 'document', html: html(url) }) });
    const site = await startSite({ '/': shell(), '/old': redirect('/') });
    const crawl = await newStore().crawl(site.url());
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      '/#/a': 'stored',
      '/#!b': 'stored',
      '/old#/c': 'redirect',
      '/#/c': 'stored',
    });
    expect(site.paths()).toEqual(['/', '/old']);
    expect((await crawl.page(site.url('/#/a'))).title).toBe('#/a');
    expect((await recordsOf(crawl, site))['/old#/c'].finalUrl).toBe(site.url('/#/c'));
  });

  test('has several pages of a host at once if it asks to, which share one request for a script', async () => {
    let [open, most] = [0, 0];
    const { promise: allOpen, resolve } = deferred();
    useRenderer({
      pagesPerHost: 3,
      async render(visit, source) {
        most = Math.max(most, ++open);
        if (open === 3) resolve();
        await allOpen;
        return concatenating.render(visit, source).finally(() => open--);
      },
    });
    const paths = ['/1', '/2', '/3', '/4', '/5'];
    const site = await startSite((path) => {
      if (path === '/') return page('home', ...paths);
      return paths.includes(path) ? shell('/app.js', `/data${path}`) : prose(path);
    });
    const crawl = await newStore().crawl(site.url(), { delay: '10ms' });
    expect((await collect(crawl.records())).filter(({ rendered }) => rendered)).toHaveLength(5);
    expect(most).toBe(3);
    expect(requestsFor(site, '/app.js')).toHaveLength(1);
    expectPolite(site, 10);
  });

  test('starts from a seed with a route, and exports the reply as it came to a WARC', async () => {
    useRenderer({ followsRoutes: true, render: async () => ({ type: 'document', html: page('drawn') }) });
    const site = await startSite({ '/app/': shell('/as-it-came.js') });
    const store = newStore();
    const crawl = await store.crawl(site.url('/app/#/docs/start'), { render: 'auto' });
    expect(await outcomesOf(crawl, site)).toEqual({ '/app/#/docs/start': 'stored' });
    const out = join(store.folder, 'pages.warc');
    await crawl.export({ format: 'warc', out });
    const warc = readFileSync(out, 'latin1');
    expect(warc).toContain(`WARC-Target-URI: ${site.url('/app/')}\r\n`);
    expect(warc).toContain(shell('/as-it-came.js'));
    expect(warc).not.toContain('drawn');
  });

  test('keeps a reply for as long as a version names it, through archive and purge', async () => {
    useRenderer({});
    const pages = { '/a': shell('/old.js'), '/b': shell('/old.js'), '/old.js': page('old'), '/new.js': page('new') };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(['/a', '/b'].map(site.url));
    pages['/a'] = shell('/new.js');
    await recrawl(crawl);
    const whole = (checked) => ({ ok: true, checked });
    expect(await crawl.verify()).toMatchObject(whole(6));

    // The past version of /a still has the document and the reply of /b.
    expect((await crawl.block(site.url('/b'), { purge: true })).purged).toEqual({ urls: 1, bodies: 0 });
    expect((await crawl.archive({ keep: '1d' })).deleted.bodies).toBe(0);
    expect((await crawl.archive({ keep: 0, grace: 0 })).deleted.bodies).toBe(2);
    expect(await crawl.verify()).toMatchObject(whole(2));
    for (const dryRun of [true, false])
      expect((await crawl.block(site.url('/a'), { purge: true, dryRun })).purged).toEqual({ urls: 1, bodies: 2 });
  });

  test('no longer names a forgotten URL among its loads, or as the cause of a failure', async () => {
    const [gone, kept] = ['http://127.0.0.2:1/lib.js', 'http://127.0.0.3:1/lib.js'];
    const loads = [
      { url: gone, status: 404 },
      { url: 'ws://127.0.0.2:1/', refused: 'not-needed' },
      { url: kept, refused: 'timeout', detail: 'http://127.0.0.2:1/robots.txt: no answer' },
    ];
    useRenderer({ render: async () => ({ type: 'unrendered', detail: `${gone} answered 404`, loads }) });
    const site = await startSite({ '/': shell() });
    const crawl = await newStore().crawl(site.url());
    await crawl.block('127.0.0.2', { purge: true, forget: true });
    expect(await crawl.why(site.url())).toMatchObject({
      detail: 'a forgotten URL answered 404',
      loads: [{ url: kept, refused: 'timeout', detail: 'a forgotten URL: no answer' }],
    });
  });

  test('is left a host by a worker that cannot render, which goes on with the others', async () => {
    vi.spyOn(feature, 'extension').mockResolvedValue({
      load: async ({ role }) => ({ renderer: { ...concatenating, ...(role.length > 0 && { render: null }) } }),
    });
    const plain = await startSite(
      { '/': page('plain', '/slow'), '/slow': () => sleep(600, page('slow')) },
      { host: 2 },
    );
    const app = await startSite({ '/': shell('/app.js'), '/app.js': page('app') });
    const store = newStore();
    const crawler = await store.open({ role: 'crawl' });
    await crawler.seed([app.url(), plain.url()]);
    const crawling = crawler.work();
    await until(async () =>
      expect(await outcomesOf(crawler, plain)).toEqual({ '/': 'stored', '/slow': 'stored', [app.url()]: 'queued' }),
    );
    expect(app.paths()).toEqual(['/']);
    await until(async () => {
      expect(store.notices.find(({ code }) => code === 'no-renderer').message).toMatch(/^127.0.0.1 .*--role render/);
      expect((await crawler.why(app.url())).detail).toMatch(/no running worker has the role "render"/);
      expect((await crawler.listHosts({})).items[0].why).toMatch(/no running worker has the role "render"/);
    });
    await Promise.all([crawling, (await store.open()).work()]);
    expect((await recordsOf(crawler, app))['/']).toMatchObject({ title: 'app', rendered: true, attempts: 1 });
  });
});

describe('a visit that loads', () => {
  const newStore = () => anyStore();

  /** Renders the one page of `site`, and resolves to what its loads gave. */
  async function load(site, requests, options) {
    let results = null;
    useRenderer({
      async render({ loader }) {
        results = await Promise.all(requests.map((request) => loader.load(request)));
        results.waitedMs = loader.waitedMs;
        return { type: 'document', html: page('done') };
      },
    });
    const crawl = await newStore().crawl([site.url(), ...(options?.seeds ?? [])], options?.settings);
    return Object.assign(results, { crawl });
  }

  test('loads from another host by its robots.txt and delay, and is told how long it waited', async () => {
    const rules = await startSite({ '/rules': 'User-agent: *\nDisallow: /no\nCrawl-delay: 0.1' }, { host: 3 });
    const cdn = await startSite(
      {
        '/robots.txt': redirect(rules.url('/rules')),
        '/a': 'A',
        '/gone': { status: 404, body: 'Gone' },
        '/hop': redirect('/no'),
      },
      { host: 2 },
    );
    const site = await startSite({ '/': shell() });
    const results = await load(
      site,
      ['/a', '/gone', '/no', '/hop'].map((path) => ({ url: cdn.url(path) })),
    );
    expect(
      results.map((each) => (each.ok ? `${each.status} ${each.body}` : `${each.reason} ${each.isPassing}`)),
    ).toEqual(['200 A', '404 Gone', 'robots false', 'robots false']);
    expect(cdn.requests.map(({ path }) => path)).toEqual(['/robots.txt', '/a', '/gone', '/hop']);
    expect(Math.min(...cdn.gaps().slice(1))).toBeGreaterThanOrEqual(99);
    expect(results.waitedMs).toBeGreaterThan(150);
  });

  test('is refused what the crawl may not fetch, with the reason and whether it may pass', async () => {
    const barred = await startSite({}, { host: 257 });
    const down = await startSite({ '/robots.txt': 503 }, { host: 2 });
    const busy = await startSite({ '/a': { status: 429, headers: { 'retry-after': '3600' } } }, { host: 3 });
    const site = await startSite({
      '/': shell(),
      '/out': redirect(barred.url()),
      '/big': 'x'.repeat(5000),
      '/loop': redirect('/loop'),
    });
    const urls = [
      ...['/out', '/private', '/big', '/loop'].map(site.url),
      down.url('/a'),
      busy.url('/a'),
      busy.url('/b'),
    ];
    const results = await load(
      site,
      urls.map((url) => ({ url })),
      { settings: { exclude: '/private', maxSize: 4000 } },
    );
    expect(results.map(({ status, reason, isPassing }) => status ?? `${reason} ${isPassing}`)).toEqual([
      'address false',
      'excluded false',
      'too-large false',
      'redirect-loop false',
      'robots-unreachable true',
      429,
      'retry-after true',
    ]);
    expect([barred.requests, down.paths(), busy.paths()]).toEqual([[], [], ['/a']]);
  });

  test('posts with cookies and our name, and gives --header values to no other site, even a seeded one', async () => {
    const echo = async (request) => `${request.method} ${Buffer.concat(await collect(request))}`;
    const other = await startSite({ '/': page('other'), '/api': echo }, { host: 2 });
    const site = await startSite({
      '/': { headers: { 'set-cookie': 'visit=1' }, body: shell() },
      '/api': echo,
      '/see': redirect(other.url('/api'), 303),
      '/repeat': redirect(other.url('/api'), 307),
    });
    const headers = [
      ['User-Agent', 'browser'],
      ['Authorization', 'page'],
    ];
    const requests = ['/api', '/see', '/repeat'].map((path) => ({
      url: site.url(path),
      body: Buffer.from('q=1'),
      headers,
    }));
    const results = await load(site, requests, { seeds: [other.url()], settings: { header: 'X-Key: secret' } });
    expect(results.map(({ body, reason }) => reason ?? `${body}`)).toEqual(['POST q=1', 'GET ', 'scope']);
    expect(requestsFor(site, '/api')[0].headers).toMatchObject({
      'user-agent': expect.stringContaining('treadlight'),
      cookie: 'visit=1',
      'x-key': 'secret',
    });
    const [{ headers: seen }] = requestsFor(other, '/api');
    expect([seen['x-key'], seen.authorization, seen.cookie]).toEqual([undefined, undefined, undefined]);
  });

  test('revalidates a reply that is shared for a time, when that is over', async () => {
    const site = await startSite({ '/': shell(), '/long': tagged('L'), '/brief': tagged('B') });
    useRenderer({
      async render({ loader }) {
        for (const path of ['/long', '/long', '/brief', '/brief']) {
          await loader.load({ url: site.url(path), isShared: true, sharedForMs: path === '/long' ? 1e9 : 1e-6 });
        }
        return { type: 'document', html: page('done') };
      },
    });
    await newStore().crawl(site.url());
    expect(site.paths()).toEqual(['/', '/long', '/brief', '/brief']);
    expect(site.requests.at(-1).headers['if-none-match']).toBe('"1"');
  });

  test('is interrupted by an outage of the store, and starts over with no attempt counted', async () => {
    const reasons = [];
    let isDown = false;
    async function render({ loader }) {
      await loader.load({ url: site.url('/pause') });
      isDown = reasons.length === 0;
      reasons.push((await loader.load({ url: site.url('/data') })).reason);
      isDown = false;
      return { type: 'document', html: page(`try ${reasons.length}`) };
    }
    async function write() {
      if (isDown) throw new TreadlightError('store-unavailable', 'It is down.');
    }
    vi.spyOn(feature, 'extension').mockResolvedValue({
      load: async () => ({ renderer: { ...concatenating, render } }),
      write,
    });
    const site = await startSite({
      '/': shell(),
      '/pause': inTurn({ status: 404, headers: { 'retry-after': '2' } }, 404),
    });
    const crawl = await newStore().crawl(site.url());
    expect(reasons).toEqual(['interrupted', undefined]);
    expect((await recordsOf(crawl, site))['/']).toMatchObject({ title: 'try 2', attempts: 1 });
  });

  test('sends nothing more when its lease is lost while it waits, and the next owner keeps the pause', async () => {
    const store = newStore();
    const reasons = [];
    useRenderer({
      async render({ loader, worker }) {
        await loader.load({ url: site.url('/pause') });
        const waiting = loader.load({ url: site.url('/data') });
        const { frontier, identity } = worker;
        if (reasons.length === 0) {
          await until(async () => expect((await frontier.hosts.leasedBy(identity.id))[0].waitMs).toBeGreaterThan(1000));
          await frontier.workers.remove(identity.id, { onlyIfExpired: false, crashed: false, delayMs: 0 });
        }
        reasons.push((await waiting).reason);
        return { type: 'document', html: page(`try ${reasons.length}`) };
      },
    });
    const site = await startSite({
      '/': shell(),
      '/pause': inTurn({ status: 404, headers: { 'retry-after': '3' } }, 404),
    });
    const crawl = await store.crawl(site.url());
    expect(reasons).toEqual(['interrupted', undefined]);
    expect(store.notices.map(({ code }) => code)).toContain('lease-lost');
    expect(site.paths()).toEqual(['/', '/pause', '/', '/pause', '/data']);
    expect(site.gaps()[2]).toBeGreaterThanOrEqual(2990);
    expect((await recordsOf(crawl, site))['/']).toMatchObject({ title: 'try 2', attempts: 1 });
  });

  test('is interrupted by a stop while it waits, and its page stays queued', async () => {
    const stop = new AbortController();
    let result = null;
    useRenderer({
      async render({ loader }) {
        await loader.load({ url: site.url('/a') });
        const waiting = loader.load({ url: site.url('/b') });
        stop.abort();
        result = await waiting;
        return { type: 'document', html: links('/half') };
      },
    });
    const site = await startSite({ '/': shell(), '/a': { status: 503, headers: { 'retry-after': '100' } } });
    const crawl = await newStore().open();
    await crawl.seed([site.url()]);
    await crawl.work({ signal: stop.signal });
    expect(result.reason).toBe('interrupted');
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'queued' });
  });
});

describeWith(['postgres'], 'a copy of a rendered crawl', (servers) => {
  test('has the replies, and renders them again', async () => {
    useRenderer({});
    const site = await startSite({ '/': tagged(shell('/data')), '/data': inTurn(page('first'), page('second')) });
    const target = anyStore(servers.postgres.url);
    await (await anyStore().crawl(site.url())).copyTo(target.store, { schema: target.schema });
    const copy = await target.open();
    expect(await copy.verify()).toMatchObject({ ok: true, checked: 2 });
    expect((await copy.why(site.url())).loads).toEqual([{ url: site.url('/data'), status: 200 }]);
    const out = join(target.folder, 'pages.warc');
    await copy.export({ out });
    expect(readFileSync(out, 'latin1')).toContain(shell('/data'));
    await copy.recrawl({ all: true });
    await copy.work();
    expect((await recordsOf(copy, site))['/']).toMatchObject({ status: 304, title: 'second', rendered: true });
  });
});

function deferred() {
  let resolve = null;
  return { promise: new Promise((done) => (resolve = done)), resolve };
}

function expectPolite(site, delayMs) {
  expect(site.requests.filter(({ overlaps }) => overlaps)).toEqual([]);
  expect(Math.min(...site.gaps())).toBeGreaterThanOrEqual(delayMs - 1);
}
