import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { again, file, pageWith, png, sha256 } from '../features/media/fixtures.ts';
import { collect, newStore, outcomesOf, recordsOf } from '../support/crawl.ts';
import { describeOverBothProtocols } from '../support/http2.ts';
import { inTurn, page, prose, redirect, startSite } from '../support/site.ts';
import { zstd } from '../support/zstd.ts';

const CHALLENGE = { status: 202, body: '<div id=challenge></div>' };
const range = (body, contentRange) => ({ status: 206, headers: { 'content-range': contentRange }, body });
const partOf = (body) => range(body.slice(0, 30), `bytes 0-29/${body.length}`);
const wholeOf = (body) => range(body, `bytes 0-${body.length - 1}/${body.length}`);
const coded = (body, coding) => ({ headers: { 'content-encoding': coding }, body });
const RULES = `User-agent: *\n# ${prose('rules')}\nDisallow: /private\n`;
const half = (bytes) => bytes.subarray(0, bytes.length / 2);

describeOverBothProtocols('what stands in for a body', { startSite, newStore }, ({ startSite, newStore }) => {
  test('a 202 or a part of a body is asked for again, and is never content', async () => {
    const site = await startSite({
      '/': page('home', '/wall', '/passes', '/part', '/unsaid', '/overstated', '/whole', '/film'),
      '/wall': CHALLENGE,
      '/passes': inTurn(CHALLENGE, partOf(page('passes')), page('passes')),
      '/part': partOf(page('part')),
      '/unsaid': { status: 206, body: page('unsaid') },
      '/overstated': range(page('overstated'), 'bytes 0-9999/10000'),
      '/whole': wholeOf(page('whole')),
      '/film': { status: 206, headers: { 'content-type': 'video/mp4', 'content-range': 'bytes 0-1/99' }, body: 'ab' },
    });
    const dead = { outcome: 'dead', reason: 'status', attempts: 3, contentHash: null };
    expect(await recordsOf(await newStore().crawl(site.url()), site)).toMatchObject({
      '/wall': dead,
      '/passes': { outcome: 'stored', attempts: 3 },
      '/part': dead,
      '/unsaid': dead,
      '/overstated': dead,
      '/whole': { outcome: 'stored', attempts: 1 },
      '/film': { outcome: 'skipped', reason: 'content-type', attempts: 1 },
    });
  });

  test('a host that challenges every request is deferred', async () => {
    const site = await startSite((path) => (path === '/robots.txt' ? 404 : CHALLENGE));
    const crawl = await newStore().crawl(Array.from({ length: 30 }, (_, i) => site.url(`/p${i}`)));
    expect((await crawl.status()).outcomes).toMatchObject({ deferred: 30 });
    expect(site.paths().length).toBeLessThan(10);
  });

  test('a stored page or picture outlives what is none', async () => {
    const [red, blue, green] = [await png('red'), await png('blue'), await png('green')];
    const later = {
      '/wall': CHALLENGE,
      '/part': partOf(page('new')),
      '/wall.png': CHALLENGE,
      '/part.png': partOf(blue),
      '/cut.png': coded(half(gzipSync(blue)), 'gzip'),
      '/odd.png': coded(Buffer.concat([Buffer.from('28b52ffdff', 'hex'), randomBytes(200)]), 'zstd'),
      '/no-trailer.png': coded(gzipSync(blue).subarray(0, -8), 'gzip'),
      '/zstd.png': coded(zstd(green), 'zstd'),
      '/cut-zstd.png': coded(half(zstd(green)), 'zstd'),
      '/mislabelled.png': coded(blue, 'gzip'),
    };
    const pictures = Object.keys(later).filter((path) => path.endsWith('.png'));
    const pages = {
      '/': pageWith('home', pictures.map((path) => `<img src="${path}">`).join(''), '/wall', '/part'),
      '/wall': page('wall'),
      '/part': page('part'),
      ...Object.fromEntries(pictures.map((path) => [path, file(red)])),
    };
    const site = await startSite(pages);
    const [store, options] = [newStore(), { media: 'images', role: 'crawl' }];
    await store.crawl(site.url(), options);
    Object.assign(pages, later);
    const crawl = await again(store, site, 'second', options);
    const kept = (outcome, reason, body) => ({ outcome, reason, contentHash: sha256(body) });
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/wall': kept('dead', 'status', page('wall')),
      '/part': kept('dead', 'status', page('part')),
      '/wall.png': kept('dead', 'status', red),
      '/part.png': kept('dead', 'status', red),
      '/cut.png': kept('dead', 'reset', red),
      '/odd.png': kept('failed', 'bad-response', red),
      '/no-trailer.png': { contentHash: sha256(blue) },
      '/zstd.png': { contentHash: sha256(green) },
      '/cut-zstd.png': kept('dead', 'reset', red),
      '/mislabelled.png': { contentHash: sha256(blue) },
    });
  });

  test.each([
    ['a challenge', CHALLENGE, 'deferred robots-unreachable'],
    ['a part', partOf(RULES), 'deferred robots-unreachable'],
    ['a cut stream', coded(half(gzipSync(RULES)), 'gzip'), 'deferred robots-unreachable'],
    [
      'an unreadable coding',
      coded(Buffer.alloc(600_000, '1f9d9000', 'hex'), 'compress'),
      'deferred robots-unreachable',
    ],
    ['a whole range', wholeOf(RULES), 'skipped robots'],
    ['a stream without its trailer', coded(gzipSync(RULES).subarray(0, -8), 'gzip'), 'skipped robots'],
  ])('robots.txt as %s', async (_, answer, outcome) => {
    const site = await startSite({ '/robots.txt': answer });
    expect(await outcomesOf(await newStore().crawl(site.url('/private')), site)).toEqual({ '/private': outcome });
    expect(site.paths()).toEqual([]);
  });
});

test('a redirect to another application is no broken link, unless browsers refuse it', async () => {
  const targets = {
    '/mail': 'mailto:office@example.com',
    '/call': 'tel:112',
    '/app': 'com.example.app://open',
    '/script': 'javascript:void 0',
    '/port': 'site.test:8080/page',
    '/bad': 'http://',
    '/typo': 'htps://site.test/',
  };
  const site = await startSite((path) =>
    path === '/' ? page('home', ...Object.keys(targets)) : targets[path] && redirect(targets[path]),
  );
  const crawl = await newStore().crawl(site.url());
  const leaves = 'skipped other-scheme';
  expect(await outcomesOf(crawl, site)).toMatchObject({ '/mail': leaves, '/call': leaves, '/app': leaves });
  const broken = await collect(crawl.links({ broken: true }));
  expect(broken.map(({ to }) => to).sort()).toEqual(['/bad', '/port', '/script', '/typo'].map(site.url));
});

test('a challenge or a part of a body is no broken link, and a dead refresh is one', async () => {
  const walled = await startSite(() => CHALLENGE);
  const site = await startSite({
    '/': `<meta http-equiv=Refresh content="9; url=/moved">${page('home', '/wall', '/part', '/down', walled.url('/in'))}`,
    '/wall': CHALLENGE,
    '/part': partOf(page('part')),
    '/down': { status: 500 },
  });
  const crawl = await newStore().crawl([site.url(), walled.url()], { retries: 0 });
  const linkStatuses = (await collect(crawl.links())).map(({ outcome, broken }) => `${outcome} ${broken}`);
  expect(linkStatuses).toEqual(['dead false', 'dead false', 'dead true', 'deferred false']);
  const broken = await collect(crawl.links({ broken: true }));
  expect(broken.map(({ to }) => to)).toEqual(['/down', '/moved'].map(site.url));
});
