import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { certificateFor, ok, startSite as startRawSite } from '../http/harness.ts';
import { newStore, outcomesOf, recordsOf } from '../support/crawl.ts';
import { QUICK, shell } from '../support/shell.ts';
import { links, page, prose, redirect, startSite } from '../support/site.ts';

function fileIn({ folder }, name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
const sent = (site, name) => site.requests.map(({ headers }) => headers[name]);

test("--header goes only to the seeds' sites, and a cookie only to the site that set it", async () => {
  const [linked, landed] = [await startSite({}, { host: 2 }), await startSite({}, { host: 3 })];
  const site = await startSite({
    '/': { headers: { 'set-cookie': ['a=1', 'bad', 'b=2; Path=/other'] }, body: page('home', '/in', linked.url()) },
    '/away': redirect(landed.url()),
  });
  await newStore().crawl([site.url(), site.url('/away')], { scope: 'any', header: 'X-Key: secret' });
  expect(new Set(sent(site, 'x-key'))).toEqual(new Set(['secret']));
  expect(sent(site, 'cookie').at(-1)).toBe('a=1; bad');
  for (const other of [linked, landed]) {
    expect(other.paths()).toEqual(['/']);
    expect([...sent(other, 'x-key'), ...sent(other, 'cookie')].filter(Boolean)).toEqual([]);
  }
});

// Names under .localhost are loopback without a DNS query.
test('behind a proxy, endless subdomains get a budget for their domain', async () => {
  const proxy = await startSite((url) =>
    url.endsWith('/') ? page(url, ...[1, 2].map((i) => `http://${prose(url + i, 1)}.farm.localhost/`)) : 404,
  );
  const crawl = await newStore().crawl('http://farm.localhost/', {
    proxy: proxy.origin.replace('//', '//joe:p%40ss@'),
    allowNet: 'loopback',
    scope: 'domain',
    maxHostsPerDomain: 20,
  });
  expect(new Set(sent(proxy, 'host')).size).toBe(21);
  expect(new Set(sent(proxy, 'proxy-authorization'))).toEqual(new Set([`Basic ${btoa('joe:p@ss')}`]));
  const skipped = Object.values(await recordsOf(crawl)).find(({ outcome }) => outcome === 'skipped');
  expect((await crawl.why(skipped.url)).detail).toBe('--max-hosts-per-domain 20 is used up');
});

describe('https', () => {
  const tls = certificateFor('IP:127.0.0.1');

  test('needs --ca-file for a private authority, through a proxy too', async () => {
    const site = await startRawSite(ok('<p>hello'), { tls });
    const proxy = await startRawSite((socket) => {
      socket.removeAllListeners('data');
      socket.pipe(connect(site.port, '127.0.0.1').on('error', () => {})).pipe(socket);
      return 'HTTP/1.1 200 Connected\r\n\r\n';
    });
    expect(await outcomesOf(await newStore().crawl(site.url), site)).toEqual({ '/': 'deferred tls' });
    const store = newStore();
    const crawl = await store.crawl(site.url, { caFile: fileIn(store, 'ca.pem', tls.cert), proxy: proxy.origin });
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored' });
    expect(proxy.requests[0]).toMatch(`CONNECT 127.0.0.1:${site.port} `);
  });

  test('is tried first for a bare domain, and then http', async () => {
    const secure = await startRawSite(ok('<p>hello'), { tls });
    const plain = await startSite({ '/': page('home', '/a'), '/a': page('a') }, { host: 2 });
    const store = newStore();
    const seeds = [secure, plain].map(({ origin }) => new URL(origin).host);
    const crawl = await store.crawl(seeds, { caFile: fileIn(store, 'ca.pem', tls.cert) });
    expect(await outcomesOf(crawl, plain)).toEqual({
      [secure.url]: 'stored',
      [`https://${seeds[1]}/`]: 'skipped no-https',
      '/': 'stored',
      '/a': 'stored',
    });
  });
});

test('a blocklist stops links, redirects and names that resolve into its ranges', async () => {
  const other = await startSite({}, { host: 2 });
  const pages = { '/go': redirect(other.url('/landed')), '/open': page('open') };
  const site = await startSite(pages);
  const { port } = new URL(site.origin);
  const [bad, notBad] = [`http://a.bad.localhost:${port}/open`, `http://notbad.localhost:${port}/open`];
  pages['/'] = page('home', '/go', '/files/x.exe', bad, notBad);
  const store = newStore();
  const lines = ['\ufeff# list', '0.0.0.0\tBAD.localhost', site.url('/files/'), '127.0.0.2/31 ; SBL1', '???'];
  const blocklist = fileIn(store, 'list.txt', lines.join('\r\n'));
  const crawl = await store.crawl(site.url(), { blocklist, scope: 'any' });
  expect(await outcomesOf(crawl, site)).toMatchObject({
    '/files/x.exe': 'skipped blocked',
    [bad]: 'skipped blocked',
    [other.url('/landed')]: 'skipped blocked',
    [notBad]: 'stored',
  });
  expect(other.requests).toEqual([]);
  expect(store.notices.map(({ message }) => message).join()).toMatch('line 5');

  const byAddress = await newStore().crawl(notBad, { blocklist: fileIn(store, 'range.txt', '127.0.0.0/31') });
  expect(await outcomesOf(byAddress)).toEqual({ [notBad]: 'skipped blocked' });
});

test('an empty blocklist gets a warning', async () => {
  const store = newStore();
  await (await store.open({ blocklist: fileIn(store, 'list.txt', '# nothing\n') })).seed(['http://a.localhost/']);
  expect(store.notices).toMatchObject([{ code: 'blocklist-empty' }]);
});

test.each([
  ['mark', 'near-duplicate', true],
  ['drop', 'near-duplicate', false],
  ['off', 'stored', true],
])('--near-duplicates %s', async (nearDuplicates, outcome, hasContent) => {
  const han = (seed) =>
    prose(seed, 100).replace(/./g, (c, i) => String.fromCharCode(0x4e00 + c.charCodeAt(0) * 7 + (i % 7)));
  const menu = `<div>${prose('menu', 1500)}</div>`;
  const pages = {
    '/a': `<title>News</title><p>${prose('story', 400)}<p>Updated on 1 May 2024`,
    '/a-copy': `<title>News</title><p>${prose('story', 400)}<p>Updated on 9 June 2025${links('/only-here')}`,
    '/zh': `<p>${han('story')}<p>广告一`,
    '/zh-copy': `<p>${han('story')}<p>别的东西`,
    '/menu-1': `<title>Site</title>${menu}<p>${prose(1, 40)}`,
    '/menu-2': `<title>Site</title>${menu}<p>${prose(2, 40)}`,
    '/short-1': '<p>Nothing has been written here yet, page one',
    '/short-2': '<p>Nothing has been written here yet, page two',
  };
  const site = await startSite({ '/': page('home', ...Object.keys(pages)), ...pages });
  const store = newStore();
  const records = await recordsOf(await store.crawl(site.url(), { nearDuplicates }), site);
  for (const path of Object.keys(pages)) {
    const duplicateOf = nearDuplicates === 'off' ? null : site.url(path.replace('-copy', ''));
    expect(records[path], path).toMatchObject(
      path.endsWith('-copy') ? { outcome, hasContent, duplicateOf } : { outcome: 'stored' },
    );
  }
  expect(site.paths()).toContain('/only-here');

  const again = await recordsOf(await store.crawl(site.url(), { cycle: 'second' }), site);
  expect(again['/a']).toMatchObject({ outcome: 'unchanged', hasContent: true });
  expect(again['/a-copy'].hasContent).toBe(hasContent);
});

test('the summary says when pages are shells that need JavaScript', async () => {
  const site = await startSite({
    '/': '<title>App</title><noscript>You need to enable JavaScript.</noscript><div id=root></div><script src=/a.js></script>',
  });
  const { stdout } = await shell().run(['crawl', site.url(), ...QUICK]);
  expect(stdout).toMatch(/need JavaScript.*\n\s+127\.0\.0\.1\s+1 page/);
});
