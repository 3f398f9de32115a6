import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findBrowser } from '../../../src/features/render/browser/find-browser.ts';
import { newStore, outcomesOf, recordsOf, temporaryFolder } from '../../support/crawl.ts';
import { QUICK, shell } from '../../support/shell.ts';
import { inTurn, links, page, prose, startSite } from '../../support/site.ts';
import { BROWSER, describeWithBrowser } from './installed.ts';

const AUTO = { render: 'auto', browser: BROWSER };
const shellOf = (...sources) =>
  `<!doctype html><title>App</title><nav><a href=/>Home</a></nav><div id=app>Loading…</div><footer>Legal</footer>${sources
    .map((source) => `<script src="${source}"></script>`)
    .join('')}`;
const script = (body) => ({ headers: { 'content-type': 'text/javascript' }, body });
const APP = script(`fetch('/api' + location.pathname + location.hash.slice(1))
  .then((reply) => reply.ok ? reply.text() : 'Something went wrong').then((html) => (app.innerHTML = html))`);
const textOf = async (crawl, url) => (await crawl.page(url)).text();

describeWithBrowser('a crawl that renders', () => {
  test('renders only shells, asks once for a page and a script, says what was loaded, and archives the reply', async () => {
    const site = await startSite({
      '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /ads' },
      '/': shellOf('/ads.js', '/app.js'),
      '/a': shellOf('/app.js'),
      '/static': `${page('static')}<script src=/menu.js></script>`,
      '/app.js': APP,
      '/api/': `<p>${prose('home')}<img src=/photo.jpg>${links('/a', '/static', '#/guide', '#top')}`,
      '/api/a': `<p>${prose('a')}`,
      '/api//guide': `<p>${prose('guide')}`,
    });
    const store = newStore();
    const crawl = await store.crawl(site.url(), AUTO);
    const rendered = Object.entries(await recordsOf(crawl, site)).map(([path, each]) => [path, each.rendered]);
    expect(Object.fromEntries(rendered)).toEqual({ '/': true, '/a': true, '/#/guide': true, '/static': false });
    expect(await textOf(crawl, site.url('/#/guide'))).toContain(prose('guide'));
    expect(site.paths().sort()).toEqual(['/', '/a', '/api/', '/api//guide', '/api/a', '/app.js', '/static']);
    expect(site.requests.filter(({ overlaps }) => overlaps)).toEqual([]);
    expect((await crawl.status()).shells).toEqual([]);

    expect((await crawl.why(site.url('/a'))).loads).toEqual([
      { url: site.url('/app.js'), status: 200, cached: true },
      { url: site.url('/api/a'), status: 200 },
    ]);
    const { stdout } = await shell().run(['why', site.url(), ...store.flags]);
    expect(stdout).toMatch(/Loaded for rendering:\n +200 .*app\.js\n +200 .*api\/\n/);
    expect(stdout).toMatch(/Not loaded:\n +robots .*ads\.js .*Disallow: \/ads.*\n +not-needed .*photo\.jpg/);

    const out = join(store.folder, 'pages.warc');
    await crawl.export({ out });
    expect(readFileSync(out, 'utf8')).toContain(shellOf('/app.js'));
  });

  test('retries a script that fails for a passing reason, and keeps a good version through failures', async () => {
    const pages = { '/': shellOf('/app.js'), '/app.js': inTurn(500, APP), '/api/': `<p>${prose('good')}` };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url(), { ...AUTO, retries: 1 });
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored' });
    for (const [change, outcome, detail] of [
      [{ '/api/': 500 }, 'dead unrendered', /api\/ answered 500/],
      [{ '/app.js': 404 }, 'failed unrendered', /showed nothing, and .*app\.js answered 404/],
    ]) {
      Object.assign(pages, change);
      await crawl.recrawl();
      await crawl.work();
      expect(await outcomesOf(crawl, site)).toEqual({ '/': outcome });
      expect((await crawl.why(site.url())).detail).toMatch(detail);
      expect(await textOf(crawl, site.url())).toContain(prose('good'));
    }
  });

  test('shares a data file between pages, but no API and no repeat', async () => {
    const code = `(async () => { for (const url of ['/menu.json', '/api', '/gone.md', '/status.json', '/status.json'])
      app.append((await fetch(url)).statusText + ' ') })()`;
    const html = (next) => `<div id=app></div><a href=${next}></a><script>${code}</script>`;
    const site = await startSite({
      '/': html('/a'),
      '/a': html('/'),
      '/menu.json': '1',
      '/api': '1',
      '/status.json': '1',
    });
    const crawl = await newStore().crawl(site.url(), { ...AUTO, render: 'always' });
    expect(site.paths().join(' ')).toBe('/ /menu.json /api /gone.md /status.json /status.json /a /api /status.json');
    expect(await textOf(crawl, site.url('/a'))).toBe('OK OK Not Found OK OK');
  });

  test('renders a page with prose too, if it has what --render-click names', async () => {
    const more = `<button onclick="this.remove(); document.body.append('${prose('more')}')">More</button><script></script>`;
    const site = await startSite({ '/': page('list') + more });
    const crawl = await newStore().crawl(site.url(), { ...AUTO, renderClick: 'button' });
    expect(await textOf(crawl, site.url())).toContain(prose('more'));
  });
});

test('without a browser a crawl refuses before its first request, unless it leaves rendering to others', async () => {
  const site = await startSite({ '/': page('home') });
  const { run } = shell();
  const store = newStore();
  const crawl = ['crawl', site.url(), ...QUICK, ...store.flags, '--render', 'auto'];
  const env = { PATH: temporaryFolder() };
  const refused = await run([...crawl, '--browser', 'missing'], { env });
  expect([refused.code, site.requests, existsSync(store.store)]).toEqual([1, [], false]);
  expect(refused.stderr).toMatch(/--browser "missing" is not a program.*apt install chromium/);
  expect((await run([...crawl, '--role', 'crawl'], { env })).code).toBe(0);
  expect(site.paths()).toEqual(['/']);
});

test('a recrawl or a worker without a browser changes neither the settings nor the cycle', async () => {
  const site = await startSite({ '/': page('home') });
  const store = newStore();
  const crawl = await store.crawl(site.url());
  const before = [await crawl.settings(), (await crawl.status()).cycles];
  for (const command of ['recrawl', 'work']) {
    const { stderr } = await shell().run([command, ...store.flags, '--render', 'auto', '--browser', 'missing']);
    expect(stderr).toMatch(/Rendering needs Chromium/);
  }
  expect([await crawl.settings(), (await crawl.status()).cycles]).toEqual(before);
});

test('a browser is looked for on the PATH', () => {
  expect(findBrowser('sh', { PATH: `${temporaryFolder()}:/bin` })).toBe('/bin/sh');
  expect(() => findBrowser(temporaryFolder(), {})).toThrow(/is not a program/);
  if (process.platform === 'linux') expect(() => findBrowser(null, {})).toThrow(/none was found.*--browser PATH/);
});

test('a selector that the browser cannot run is refused before it is stored', async () => {
  const seed = async (store, options) => (await store.open(options)).seed(['http://127.0.0.1:1/']);
  const store = newStore();
  await expect(seed(store, { renderWait: 'a >' })).rejects.toThrow(/is not a CSS selector/);
  await expect(seed(store, { renderClick: 'a:contains("More")' })).rejects.toThrow(/":contains" is not standard CSS/);
  expect(existsSync(store.store)).toBe(false);
  await expect(seed(store, { renderClick: '.a\\:text [title="<:text"]' })).resolves.toMatchObject({ changed: 1 });
});
