import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { newStore } from '../../support/crawl.ts';
import { page, prose, startSite } from '../../support/site.ts';
import { BROWSER, describeWithBrowser } from '../render/installed.ts';
import { readWarc } from './read-warc.ts';
import {
  differingPixels,
  fileIn,
  lacksManual,
  lacksReplay,
  livePixels,
  MANUAL,
  openTab,
  startReplay,
} from './replay.ts';
import { css, file, html } from './site.ts';

const square = async (background) =>
  file(
    'image/png',
    await sharp({ create: { width: 80, height: 80, channels: 3, background } })
      .png()
      .toBuffer(),
  );

const APP = `import { show } from './view.js';
  const ask = (part) => fetch('/api', { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ part }) });
  const parts = [await fetch('/title.json?build=BUILD'), await ask('first'), await ask('second')];
  show(await Promise.all(parts.map((reply) => reply.json())));`;
const VIEW = `export function show([title, first, second]) {
    document.styleSheets[0].insertRule('h1{background:url(/' + 'scripted.png)}', 1);
    app.innerHTML = '<h1>' + title + '</h1><img src=/photo.png><p>' + first + '<p>' + second + '<p><a href=/plain>The end</a>';
  }`;

async function startApp() {
  const pages = {
    '/': html(
      '<!doctype html><title>App</title><link rel=stylesheet href=/app.css><div id=app></div><script type=module src=/app.js></script>',
    ),
    '/plain': html(`${page('Plain')}<link rel=stylesheet href=/app.css><img src=/photo.png>`),
    '/app.css': css('body{background:url(tile.png);font:18px serif}'),
    '/app.js': file('text/javascript', APP),
    '/view.js': file('text/javascript', VIEW),
    '/title.json?build=BUILD': file('application/json', '"An app"'),
    '/title.json?build=NEXT': file('application/json', '"A newer app"'),
    '/api': async (request) => ({
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(prose(await text(request))),
    }),
    '/tile.png': await square('#def'),
    '/photo.png': await square('#c33'),
    '/scripted.png': await square('#3c3'),
  };
  return { app: await startSite(pages), pages };
}

describeWithBrowser('a WACZ', () => {
  test.skipIf(lacksManual || lacksReplay)(
    'shows the Python manual and a rendered app in ReplayWeb.page as they were',
    async () => {
      const manual = await startSite((url) => fileIn(MANUAL, url));
      const { app, pages } = await startApp();
      const shown = [
        [manual.url('/tutorial/index.html'), 'Whetting Your Appetite'],
        [app.url(), 'The end'],
      ];
      const store = newStore();
      const options = { keepAssets: true, render: 'auto', browser: BROWSER, include: '/plain' };
      const crawl = await store.crawl(
        shown.map(([url]) => url),
        options,
      );
      const gets = () =>
        app
          .paths()
          .filter((path) => path !== '/api')
          .sort();
      expect(gets()).toEqual(
        Object.keys(pages)
          .filter((path) => !/api|NEXT/.test(path))
          .sort(),
      );
      const out = join(store.folder, 'site.wacz');
      await crawl.export({ out });

      // What a page no longer loads stays in the archive until it is too old.
      const first = pages['/app.js'];
      pages['/app.js'] = file('text/javascript', APP.replace('BUILD', 'NEXT'));
      app.requests.length = 0;
      await crawl.recrawl();
      await crawl.work();
      expect(gets()).toEqual(
        Object.keys(pages)
          .filter((path) => !/api|BUILD/.test(path))
          .sort(),
      );
      expect(app.requests.find(({ path }) => path === '/view.js').headers).toHaveProperty('if-none-match');
      await crawl.archive({ keep: 0, grace: 0 });
      const warc = join(store.folder, 'site.warc.gz');
      await crawl.export({ out: warc });
      const records = await readWarc(readFileSync(warc));
      expect(records.map(({ url }) => url).filter((url) => url.includes('build='))).toEqual([
        app.url('/title.json?build=NEXT'),
      ]);
      const posts = records.filter(({ url }) => url === app.url('/api')).map(({ request }) => `${request.body}`);
      expect(posts.sort()).toEqual(['{"part":"first"}', '{"part":"second"}']);
      pages['/app.js'] = first;

      const tab = await openTab();
      const live = [];
      for (const [url, words] of shown) live.push(await livePixels(tab, url, words));
      manual.stop();
      app.stop();
      const replay = await startReplay(out);
      for (const [i, [url, words]] of shown.entries()) {
        const pixels = await replay(tab, url, words);
        await expect.poll(async () => differingPixels(live[i], await pixels()), { timeout: 15_000 }).toBe(0);
      }
    },
  );
});
