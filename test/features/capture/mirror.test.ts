import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isMirrorPath, wantedPath } from '../../../src/features/capture/mirror/names.ts';
import { htmlTemplate } from '../../../src/features/capture/mirror/rewrite.ts';
import { describeInChromium } from '../../server/browser.ts';
import { describeOnBothStores, newStore } from '../../support/crawl.ts';
import { page, redirect, startSite } from '../../support/site.ts';
import { again, file, pageWith, png } from '../media/fixtures.ts';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort();
const folderOf = (site) => site.origin.slice('http://'.length).replace(':', '_');
const masked = (names) => names.map((name) => name.replace(/-[\da-f]{8}\b/, '-#')).sort();

test.each([
  ['/', 'text/html', 'index.html'],
  ['/caf%C3%A9/v1.2', 'text/html', 'café/v1.2.html'],
  ['/app.css?v=3', 'text/css', 'app.css'],
  ['/font', 'font/woff2', 'font'],
  ['/raw.html', 'text/plain', 'raw.html.txt'],
  ['/..%2F..%5Cx/a:b%00./%20', 'image/png', '.._.._x/a_b__/_'],
  ['//CON/nul.png', 'image/png', '_/_CON/_nul.png'],
  ['/.git/config', 'text/plain', '_.git/config'],
])('%s as %s is %s', (path, type, name) =>
  expect(wantedPath(`http://a.test${path}`, type).path).toBe(`a.test/${name}`),
);

test('no URL gets a path that is unsafe or too long', () => {
  const parts = [
    '/',
    '.',
    '%2e',
    '%2F',
    '%5C',
    '%20',
    'con',
    '~1',
    '%FF',
    '字'.repeat(30),
    '😀'.repeat(21),
    'a'.repeat(39),
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 30, size: 'max' }), (pieces) => {
      const { path } = wantedPath(new URL(`http://[::1]:81/${pieces.join('')}`).href, 'text/html');
      const names = path.split('/');
      expect(isMirrorPath(path) && path.length < 200).toBe(true);
      for (const name of names) expect(name !== '' && !/[. ]$/.test(name) && Buffer.byteLength(name) < 240).toBe(true);
    }),
  );
});

test.each([
  [
    '<A HREF=a?b&amp;c title=\'"\'>href="x"</A><!-- <a href=x> -->',
    '<A HREF="link:a?b&amp;c" title="&quot;">href="x"</A><!-- <a href=x> -->',
  ],
  ['<img srcset="a,b.png 1x,c.png, d.png 2x"/>', '<img srcset="asset:a,b.png 1x,asset:c.png, asset:d.png 2x"/>'],
  [
    '<style>p{background:url(a)}</style><script>"<a href=x>"</script>',
    '<style>p{background:url("asset:a")}</style><script>"<a href=x>"</script>',
  ],
  ['<meta http-equiv=Refresh content="2;URL=\'a\'">', '<meta http-equiv="Refresh" content="2; url=link:a">'],
  [
    '<meta http-equiv=Content-Security-Policy content=x><svg><use xlink:href=a /></svg>',
    '<svg><use xlink:href="asset:a"/></svg>',
  ],
  ['<iframe srcdoc="<img src=a>"></iframe>', '<iframe srcdoc="&lt;img src=&quot;asset:a&quot;>"></iframe>'],
])('%s is rewritten', (html, expected) =>
  expect(htmlTemplate(html, false).write((url, use) => `${use}:${url}`)).toBe(expected),
);

test('a rendered page loses its scripts, and keeps its data', () => {
  const data = '<script type="application/ld+json">{}</script>';
  const html = `<link rel=modulepreload href=a><script src=a></script>${data}<p>drawn<SCRIPT>go("</p>")</SCRIPT >.`;
  expect(htmlTemplate(html, true).write((url) => url)).toBe(`${data}<p>drawn.`);
});

describeOnBothStores('a mirror', (newStore) => {
  test('adds a suffix only at a collision, rewrites only what changed, and prunes only its own files', async () => {
    const paths = ['/a', '/a.html', '/A.html', '/b?p=1', '/b?p=2', '/c?only', '/d.txt', '/d.txt/e', '/gone'];
    const home = page('home', '/index.html', ...paths);
    const pages = { '/': home, '/index.html': home, ...Object.fromEntries(paths.map((path) => [path, page(path)])) };
    pages['/d.txt'] = file('plain words', 'text/plain');
    const [site, store] = [await startSite(pages), newStore()];
    const crawl = await store.crawl(site.url());
    const out = join(store.folder, 'mirror');
    const root = join(out, folderOf(site));
    const mirror = async (options) => (await crawl.export({ format: 'mirror', out, ...options })).mirror;
    expect(await mirror()).toEqual({ written: 10, unchanged: 0, pruned: 0 });
    expect(masked(filesIn(root))).toEqual([
      ...['A.html', 'a-#.html', 'a-#.html', 'b-#.html', 'b-#.html', 'c.html', 'd-#.txt', 'd.txt/e.html'],
      ...['gone.html', 'index.html'],
    ]);
    const links = readFileSync(join(root, 'index.html'), 'utf8').matchAll(/href="(.*?)">(.*?)</g);
    for (const [, href, path] of links)
      expect(readFileSync(join(root, href), 'utf8')).toContain(
        { '/index.html': 'home', '/d.txt': 'plain' }[path] ?? `<title>${path}<`,
      );

    const inodes = () => filesIn(out).map((name) => statSync(join(out, name)).ino);
    const before = inodes();
    expect(await mirror()).toEqual({ written: 0, unchanged: 10, pruned: 0 });
    expect(inodes()).toEqual(before);

    Object.assign(pages, { '/gone': 410, '/c?only': page('changed') });
    await again(store, site, 'second');
    writeFileSync(join(root, 'mine.html'), '');
    writeFileSync(join(store.folder, 'outside'), '');
    appendFileSync(
      join(out, '.treadlight-mirror.jsonl'),
      `${JSON.stringify({ path: '../outside', url: site.url('/gone') })}\n`,
    );
    expect(await mirror()).toEqual({ written: 2, unchanged: 7, pruned: 0 });
    expect(readFileSync(join(root, 'index.html'), 'utf8')).toContain(`href="${site.url('/gone')}"`);
    expect(await mirror({ prune: true, host: 'other.test' })).toEqual({ written: 0, unchanged: 0, pruned: 1 });
    expect(['gone.html', 'mine.html', '../../outside'].map((name) => existsSync(join(root, name)))).toEqual([
      false,
      true,
      true,
    ]);
  });
});

describeInChromium('a mirror in a browser', (openTab) => {
  test('opens from disk with its assets, and can be clicked through', async () => {
    const cdn = await startSite(
      {
        '/theme?v=1': file(gzipSync('@import "more"; h1 { background: url(/dot.png?x#y) }'), 'text/css', {
          'content-encoding': 'gzip',
        }),
        '/more': file(Buffer.from('h1::after { content: "é" }', 'latin1'), 'text/css; charset=latin1'),
        '/dot.png?x': file(await png('blue')),
      },
      { host: 2 },
    );
    const head = `<base href="/docs/"><meta http-equiv="Content-Security-Policy" content="default-src http:">
      <link rel=stylesheet href="${cdn.url('/theme?v=1').slice('http:'.length)}" crossorigin integrity="sha256-x">
      <script src=/app></script><h1>Home</h1><img src=/moved.png><iframe src="file:///nowhere"></iframe>`;
    const site = await startSite({
      '/': pageWith('home', head, 'old#part', '/absent'),
      '/app': file(gzipSync('window.hasRun = true'), 'text/javascript', { 'content-encoding': 'gzip' }),
      '/moved.png': redirect('/a%23b%20c.png'),
      '/a%23b%20c.png': file(await png()),
      '/docs/old': redirect('/docs/new?x=1'),
      '/docs/new?x=1': file(
        Buffer.from('<meta charset=latin1><title>Café</title><a href=/>back</a>', 'latin1'),
        'text/html',
      ),
    });
    const store = newStore();
    const crawl = await store.crawl(site.url(), { keepAssets: true });
    const out = join(store.folder, 'mirror');
    await crawl.export({ format: 'mirror', out, host: site.hostname });
    const lean = join(store.folder, 'lean');
    await crawl.export({ format: 'mirror', out: lean, exclude: '*.png*' });
    expect(filesIn(lean)).toEqual(filesIn(out).filter((name) => !name.endsWith('.png')));
    for (const server of [site, cdn]) server.stop();

    const tab = await openTab(pathToFileURL(join(out, 'index.html')).href);
    const [failed, loaded] = [[], []];
    tab.on('requestfailed', (request) => failed.push(request.url()));
    tab.on('requestfinished', (request) => loaded.push(request.url()));
    await tab.click('a');
    await tab.waitForLoadState();
    const shown =
      '[window.hasRun, document.images[0].naturalWidth, getComputedStyle(document.querySelector("h1"), "::after").content]';
    expect(await tab.evaluate(shown)).toEqual([true, 40, '"é"']);
    expect(await tab.getAttribute('text=/absent', 'href')).toBe(site.url('/absent'));
    await tab.click('text=old#part');
    await tab.waitForURL('**/docs/new.html#part');
    expect(await tab.title()).toBe('Café');
    await tab.click('text=back');
    await tab.waitForURL(`**/${folderOf(site)}/index.html`);
    expect(failed).toEqual([]);
    expect(loaded).toContainEqual(expect.stringContaining(`${folderOf(cdn)}/dot.png`));
  });
});
