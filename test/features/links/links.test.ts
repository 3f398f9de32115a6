import { expect, test } from 'vitest';
import { collect, describeOnBothStores, newStore, outcomesOf } from '../../support/crawl.ts';
import { shell } from '../../support/shell.ts';
import { page, redirect, startSite } from '../../support/site.ts';
import { again, pageWith, tagged } from '../media/fixtures.ts';

const fatesOf = async (links) =>
  Object.fromEntries((await collect(links)).map((link) => [link.to, `${link.outcome} ${link.reason} ${link.status}`]));

describeOnBothStores('links', (newStore) => {
  test('gives the graph, and follows redirects to tell what is broken', async () => {
    const site = await startSite({
      '/': pageWith('home', '<a href="/fine#top">All <b>fine</b></a>', '/moved', '/down', '/loop', 'http://x.invalid/'),
      '/fine': page('fine'),
      '/moved': redirect('/absent'),
      '/down': 500,
      '/loop': redirect('/back'),
      '/back': redirect('/loop'),
    });
    const crawl = await newStore().crawl(site.url());
    const links = await collect(crawl.links());
    expect(links).toHaveLength(5);
    expect(links.at(-1)).toMatchObject({ from: site.url(), text: 'All fine', outcome: 'stored', broken: false });
    expect(links[0]).toMatchObject({ to: site.url('/moved'), finalUrl: site.url('/absent') });
    expect(await fatesOf(crawl.links({ broken: true }))).toEqual({
      [site.url('/moved')]: 'failed status 404',
      [site.url('/down')]: 'dead status 500',
      [site.url('/loop')]: 'failed redirect-loop 301',
    });
  });

  test('finds what is broken in sitemaps, noindex pages, canonical links and frames, until it is mended', async () => {
    const sitemap = (...paths) => `<urlset>${paths.map((path) => `<url><loc>${path}</loc></url>`).join('')}</urlset>`;
    const head =
      '<link rel=canonical href=/canon><iframe src=/frame></iframe><template><img src=/inert.png></template>';
    const pages = {
      '/': pageWith('home', head, '/hidden'),
      '/hidden': pageWith('hidden', '<meta name=robots content=noindex>', '/moved', '/'),
      '/moved': redirect('/absent'),
      '/sitemap.xml': sitemap('/', '/listed'),
    };
    const [store, site] = [newStore(), await startSite(pages)];
    const options = { checkLinks: true, sitemaps: true };
    const brokenIn = async (crawl, host) =>
      (await collect(crawl.links({ broken: true, host })))
        .map(({ from, to, kind }) => `${new URL(from).pathname} ${new URL(to).pathname} ${kind}`)
        .sort();
    const crawl = await store.crawl(site.url(), options);
    const onHome = ['/ /canon canonical', '/ /frame link'];
    expect(await brokenIn(crawl)).toEqual([...onHome, '/hidden /moved link', '/sitemap.xml /listed sitemap']);
    expect(await brokenIn(crawl, 'other.test')).toEqual([]);
    expect(await collect(crawl.links())).toHaveLength(1);

    pages['/hidden'] = pageWith('hidden', '<meta name=robots content=noindex>', '/');
    pages['/sitemap.xml'] = sitemap('/');
    expect(await brokenIn(await again(store, site, 'second', options))).toEqual(onHome);
  });

  test.each(['from the start', 'later'])(
    '--check-links, set %s, asks for each outside link and asset once',
    async (when) => {
      const closed = await startSite({}, { host: 3 });
      const other = await startSite(
        {
          '/robots.txt': 'User-agent: *\nDisallow: /private',
          '/fine': pageWith('fine', '<img src=/never.png>', '/never'),
          '/moved': redirect('/absent'),
        },
        { host: 2 },
      );
      const outside = [...['/fine', '/moved', '/private'].map(other.url), closed.url()];
      const assets = '<script src=/app.js></script><img src=/lost.png><link rel=preload href=/deep>';
      const site = await startSite({
        '/': tagged(pageWith('home', assets, '/next', ...outside)),
        '/next': tagged(pageWith('next', assets, '/deep', ...outside)),
        '/deep': page('deep'),
        '/app.js': { headers: { 'content-type': 'text/javascript' }, body: 'go()' },
      });
      closed.stop();
      const store = newStore();
      if (when === 'later') await store.crawl(site.url());
      const crawl = await again(store, site, 'checking', { checkLinks: true });

      expect(other.paths().sort()).toEqual(['/absent', '/fine', '/moved']);
      expect(site.paths().filter((path) => path.includes('.'))).toEqual(['/app.js', '/lost.png']);
      expect(await outcomesOf(crawl, site)).toMatchObject({ [other.url('/fine')]: 'skipped checked' });
      expect((await collect(crawl.records())).map(({ title }) => title).sort()).toEqual(['deep', 'home', 'next']);
      expect(await fatesOf(crawl.links({ broken: true }))).toEqual({
        [other.url('/moved')]: 'failed status 404',
        [closed.url()]: expect.stringMatching(/^deferred /),
        [site.url('/lost.png')]: 'failed status 404',
      });
    },
  );
});

test('links --broken exits with 4 only when it finds some', async () => {
  const pages = { '/': page('home', '/a') };
  const site = await startSite(pages);
  const store = newStore();
  const { run } = shell();
  await store.crawl(site.url());
  const found = await run(['links', '--broken', ...store.flags]);
  expect([found.code, found.stdout]).toEqual([4, `${site.url()} -> ${site.url('/a')}  "/a"  failed (status 404)\n`]);

  pages['/a'] = page('a');
  await again(store, site, 'second');
  expect(await run(['links', '--broken', '--json', ...store.flags])).toMatchObject({ code: 0, stdout: '' });
});
