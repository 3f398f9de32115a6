import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sqlite } from '../../../src/store/drivers/sqlite/binding.ts';
import { restoreFolder } from '../../release/fixture-stores.ts';
import { collect, describeOnBothStores, newStore, outcomesOf, recordsOf } from '../../support/crawl.ts';
import { inTurn, page, redirect, startSite } from '../../support/site.ts';

const AI = ['ai-input', 'ai-train'];
const TDMREP = '/.well-known/tdmrep.json';
const NOAI = '<meta name="robots" content="noai">';
const text = (body) => ({ headers: { 'content-type': 'text/plain' }, body });
const reserving = (location) => text(JSON.stringify([{ location, 'tdm-reservation': 1 }]));
const pathOf = ({ url }) => new URL(url).pathname;
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, each]) => [key, map(each)]));
const optOutsOf = async (crawl, site) => mapValues(await recordsOf(crawl, site), ({ optOuts }) => optOuts);
const messages = (store, wanted) => store.notices.filter(({ code }) => code === wanted).map(({ message }) => message);

async function exported(store, crawl, options) {
  const out = join(store.folder, 'out.jsonl');
  await crawl.export({ out, ...options });
  return readFileSync(out, 'utf8').split('\n').filter(Boolean).map(JSON.parse);
}

async function revisit(crawl) {
  await crawl.recrawl();
  await crawl.work();
}

/** Answers 304 to any conditional request, with `onNotModified` as its only headers. */
const cached =
  (body, headers = {}, onNotModified = {}) =>
  (request) =>
    request.headers['if-none-match']
      ? { status: 304, headers: onNotModified }
      : { body, headers: { etag: '"1"', ...headers } };

describeOnBothStores('opt-outs', (newStore) => {
  test('are recorded by any crawl, and honoured once it has a purpose', async () => {
    const site = await startSite({
      '/robots.txt': text('User-agent: *\nContent-Signal: /private/ ai-train=no'),
      [TDMREP]: redirect('/rights.json'),
      '/rights.json': reserving('/paid/'),
      '/': page('home', '/private/a', '/header', '/meta', '/paid/a', '/paid/free'),
      '/private/a': page('private'),
      '/header': { body: page('header'), headers: { 'content-usage': 'search=n' } },
      '/meta': NOAI + page('meta', '/behind'),
      '/behind': page('behind'),
      '/paid/a': page('paid'),
      '/paid/free': { body: page('free'), headers: { 'tdm-reservation': '0' } },
    });
    const store = newStore();
    const plain = await store.crawl(site.url());
    expect(site.paths()).not.toContain(TDMREP);
    expect(await optOutsOf(plain, site)).toMatchObject({
      '/': [],
      '/private/a': ['ai-train'],
      '/header': ['search'],
      '/meta': AI,
      '/paid/a': [],
    });
    const kept = await exported(store, plain, { purpose: 'ai-train' });
    expect(kept.map(pathOf).sort()).toEqual(['/', '/behind', '/header', '/paid/a', '/paid/free']);
    expect(messages(store, 'tdmrep-unread')).toEqual([expect.stringContaining(site.origin.slice('http://'.length))]);
    expect((await plain.why(site.url('/header'))).optOuts).toEqual([
      { purposes: ['search'], source: 'its header Content-Usage: search=n' },
    ]);
    await expect(plain.export({ out: store.folder, purpose: 'ai' })).rejects.toThrow(/--purpose takes one of search/);

    site.requests.length = 0;
    const crawl = await store.open({ purpose: 'ai-train', delay: '10ms' });
    await revisit(crawl);
    expect(site.paths().slice(0, 3)).toEqual([TDMREP, '/rights.json', '/']);
    expect(site.paths().filter((path) => path === TDMREP || path === '/private/a')).toEqual([TDMREP]);
    expect(site.requests.some(({ overlaps }) => overlaps)).toBe(false);
    const skipped = Object.entries(await outcomesOf(crawl, site)).filter(([, each]) => each === 'skipped opt-out');
    const details = await Promise.all(skipped.sort().map(async ([path]) => (await crawl.why(site.url(path))).detail));
    expect(details).toEqual([
      'its tag <meta name="robots" content="noai">',
      `${site.url(TDMREP)} rule 1: "location": "/paid/", "tdm-reservation": 1`,
      `${site.url('/robots.txt')} line 2: Content-Signal: /private/ ai-train=no`,
    ]);
    expect(await exported(store, crawl, { purpose: 'search' })).toHaveLength(3);
    expect(messages(store, 'tdmrep-unread')).toHaveLength(1);

    // Without the purpose the pages come back, and what tdmrep.json said is still known.
    await crawl.unsetSettings(['purpose']);
    await revisit(crawl);
    expect(await crawl.page(site.url('/paid/a'))).toMatchObject({ hasContent: true, optOuts: AI });
    expect(await crawl.page(site.url('/private/a'))).toMatchObject({ hasContent: true });
    expect(await crawl.verify()).toMatchObject({ ok: true });
  });

  test('that are added or lifted later reach records, past cycles and the feed, through 304s too', async () => {
    const signal = { 'content-signal': 'ai-train=no' };
    const pages = {
      '/': page('home', '/robots', '/adds', '/lifts', '/keeps', '/tags', '/tagged'),
      '/robots': cached(page('robots')),
      '/adds': cached(page('adds')),
      '/lifts': cached(page('lifts'), signal),
      '/keeps': cached(page('keeps'), signal),
      '/tags': page('tags'),
      '/tagged': cached(NOAI + page('tagged')),
    };
    const site = await startSite(pages);
    const store = newStore();
    const crawl = await store.crawl(site.url());
    const { cycle } = await crawl.page(site.url());
    const first = await crawl.changes({ purpose: 'ai-train' });
    expect(first.changes.map(pathOf).sort()).toEqual(['/', '/adds', '/robots', '/tags']);

    Object.assign(pages, {
      '/robots.txt': text('User-agent: *\nContent-Usage: /robots train-ai=n'),
      '/adds': cached(page('adds'), signal, signal),
      '/lifts': cached(page('lifts')),
      '/tags': { body: NOAI + page('tags'), headers: { etag: '"2"' } },
    });
    await revisit(crawl);
    // The stored body of this page lacks the tag, since a tag is no change of content.
    pages['/tags'] = cached('');
    await revisit(crawl);
    const train = ['ai-train'];
    expect(await optOutsOf(crawl, site)).toEqual({
      ...{ '/': [], '/robots': train, '/adds': train, '/lifts': [] },
      ...{ '/keeps': train, '/tags': AI, '/tagged': AI },
    });
    const later = await collect(crawl.feed({ after: first.cursor, purpose: 'ai-train', with: 'text' }));
    expect(later.map((each) => [pathOf(each), each.change, each.reason, each.text !== null]).sort()).toEqual([
      ['/adds', 'removed', 'opt-out', false],
      ['/lifts', 'added', null, true],
      ['/robots', 'removed', 'opt-out', false],
      ['/tags', 'removed', 'opt-out', false],
    ]);
    const past = await exported(store, crawl, { cycle, purpose: 'ai-train' });
    expect(past.map(pathOf).sort()).toEqual(['/', '/lifts']);
  });
});

test('a copy on another host has its own opt-outs, and stands in for an original that is left out', async () => {
  const body = page('same');
  const refusing = await startSite({ '/': { body, headers: { 'x-robots-tag': 'noai' } } });
  const copies = await startSite({ '/a': body, '/b': body }, { host: 2 });
  const store = newStore();
  await store.crawl(refusing.url());
  const crawl = await store.crawl([copies.url('/a'), copies.url('/b')]);
  expect(await exported(store, crawl, { purpose: 'ai-train', unique: true })).toMatchObject([
    { host: copies.hostname, duplicateOf: refusing.url(), optOuts: [] },
  ]);
  expect(await exported(store, crawl, { purpose: 'search', unique: true })).toMatchObject([{ url: refusing.url() }]);

  const out = join(store.folder, 'markdown');
  await crawl.export({ format: 'markdown', out });
  const summary = await crawl.export({ format: 'markdown', out, purpose: 'ai-input', prune: true });
  expect(summary).toMatchObject({ optedOut: 1, markdown: { written: 1, pruned: 1 } });
  expect(readdirSync(out)).toEqual([expect.stringContaining(copies.hostname)]);

  const warc = join(store.folder, 'out.warc');
  await crawl.export({ out: warc, purpose: 'ai-train' });
  expect(readFileSync(warc, 'utf8')).not.toContain(refusing.origin);
});

test('a seed that robots.txt refuses is requested only if its links could lead to something allowed', async () => {
  const refusal = 'User-agent: *\nContent-Usage: train-ai=n';
  const pages = (name) => ({ '/': page(name, '/ok/', '/other'), '/ok/': page('ok') });
  const whole = await startSite({ ...pages('whole'), '/robots.txt': text(refusal) });
  const part = await startSite(
    { ...pages('part'), '/robots.txt': text(`${refusal}\nContent-Usage: /ok/ train-ai=y`) },
    { host: 2 },
  );
  const crawl = await newStore().crawl([whole.url(), part.url()], { purpose: 'ai-train' });
  expect([whole.paths(), part.paths()]).toEqual([[], [TDMREP, '/', '/ok/']]);
  expect((await collect(crawl.records())).map(({ url }) => url)).toEqual([part.url('/ok/')]);
});

test('tdmrep.json obeys robots.txt, is retried, and keeps its last rules while it fails', async () => {
  const closed = await startSite({ '/robots.txt': text('User-agent: *\nDisallow: /.well'), '/': page('closed') });
  const shaky = await startSite({ [TDMREP]: inTurn(500, reserving('/'), 500), '/': page('shaky') }, { host: 2 });
  const store = newStore();
  const crawl = await store.crawl([closed.url(), shaky.url()], { purpose: 'ai-input', retries: 1 });
  await revisit(crawl);
  expect(closed.paths()).toEqual(['/', '/']);
  expect(shaky.paths()).toEqual([TDMREP, TDMREP, '/', TDMREP, TDMREP, '/']);
  expect(await crawl.why(shaky.url())).toMatchObject({ reason: 'opt-out', tdmrepFailure: 'it answered 500' });
  expect(await exported(store, crawl, { purpose: 'ai-input' })).toMatchObject([{ url: closed.url() }]);
  expect(messages(store, 'tdmrep-unread').at(-1)).toContain(`never read on ${closed.origin.slice('http://'.length)},`);
});

test('pages of the first release have their signals read from their stored replies', async () => {
  const signalsIn = (folder, statement) => {
    const db = new Sqlite(join(folder, 'crawl.db'));
    const rows = db.prepare(statement).pluck().all();
    db.close();
    return [...new Set(rows)];
  };
  const old = restoreFolder('format-1');
  await (await newStore().open({ store: old })).status();
  const [mark, ...others] = signalsIn(old, 'SELECT signals FROM urls WHERE content_hash IS NOT NULL');
  expect([mark, others]).toEqual([expect.any(String), []]);

  const site = await startSite({
    '/': page('home', '/meta', '/header'),
    '/meta': cached(NOAI + page('meta')),
    '/header': cached(page('header'), { 'tdm-reservation': '1' }),
  });
  const store = newStore();
  const crawl = await store.crawl(site.url());
  signalsIn(store.store, `UPDATE urls SET signals = '${mark}' RETURNING signals`);
  const expected = { '/': [], '/meta': AI, '/header': AI };
  expect(Object.fromEntries((await exported(store, crawl)).map((each) => [pathOf(each), each.optOuts]))).toEqual(
    expected,
  );
  expect((await exported(store, crawl, { purpose: 'ai-train' })).map(pathOf)).toEqual(['/']);
  expect((await crawl.changes({ purpose: 'ai-train' })).changes.map(pathOf)).toEqual(['/']);
  await revisit(crawl);
  expect(signalsIn(store.store, 'SELECT signals FROM urls')).not.toContain(mark);
  expect(await optOutsOf(crawl, site)).toEqual(expected);
});
