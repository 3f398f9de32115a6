import sharp from 'sharp';
import { expect, test } from 'vitest';
import { newStore } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';
import { describeInChromium } from './browser.ts';
import { PATIENTLY, serve, startWorker, TOKEN } from './served.ts';

const MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>';
const ESCAPED = MARKUP.replaceAll('<', '&lt;').replaceAll('"', '&quot;');
const VIEWS = [
  'Overview',
  'Hosts',
  'Pages',
  'Search',
  'Gallery',
  'Dead letters',
  'Broken links',
  'Workers',
  'Cycles',
  'Blocks',
];

const press = (tab, name) => tab.getByRole('button', { name, exact: true }).last().click();
const see = (tab, text) => tab.getByText(text).first().waitFor();

async function visit(tab, view) {
  await tab.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view }).click();
  await tab.getByRole('heading', { level: 1, name: view }).waitFor();
  await tab.locator('.content:not([aria-busy]) .card').first().waitFor();
}

async function search(tab, words) {
  await visit(tab, 'Search');
  await tab.getByRole('searchbox').fill(words);
  await tab.keyboard.press('Enter');
}

/** A site that never ends, so that a crawl of it stays live. */
function endless(pages) {
  const following = (n) => [`/note-${2 * n}`, `/note-${2 * n + 1}`];
  return (path) => pages[path] ?? page(`Note ${path}`, ...following(Number(/\d+/.exec(path)?.[0] ?? 1)));
}

describeInChromium('the dashboard', (openTab) => {
  test('follows a live crawl from its first seed to a block', async () => {
    const pages = { '/': '<title>The heron</title><p>A heron stands in the reeds.</p><a href="/note-1">notes</a>' };
    const site = await startSite(endless(pages));
    const other = await startSite(endless({}), { host: 2 });
    const crawl = await newStore().open({ delay: '100ms' });
    await startWorker(crawl);
    const tab = await openTab((await serve(crawl)).url);

    await tab.getByLabel('Token').fill('wrong');
    await tab.keyboard.press('Enter');
    await see(tab, 'That token is wrong');
    await tab.getByLabel('Token').fill(TOKEN);
    await tab.keyboard.press('Enter');
    await see(tab, 'Nothing has been crawled yet');

    await press(tab, 'Add seeds');
    await tab.getByLabel('URLs').fill('ftp://site.invalid/');
    await press(tab, 'Add');
    await see(tab, 'is not an http or https URL');
    await tab.getByLabel('URLs').fill(`${site.url()}\n${other.url()}`);
    await press(tab, 'Add');
    await tab.locator('.latest-pages').getByText('Note /note-').first().waitFor();
    await tab.getByRole('img', { name: /URLs queued, peaking at [1-9]/ }).waitFor();

    await search(tab, 'heron');
    await tab.getByRole('link', { name: 'The heron' }).click();
    await see(tab, 'A seed');
    pages['/'] = pages['/'].replace('stands in', 'flies over');
    await press(tab, `Fetch now ${site.url()}`);
    await tab.locator('ins', { hasText: 'flies over' }).waitFor();
    await tab.locator('del', { hasText: 'stands in' }).waitFor();

    await visit(tab, 'Hosts');
    await press(tab, `Block ${site.hostname}`);
    await tab.getByLabel('Reason').fill('They asked');
    await press(tab, 'Block');
    await see(tab, `Refused by block ${site.hostname}`);
    const queuedOnSite = async () => (await crawl.listHosts({ prefix: site.hostname })).items[0].queued;
    await expect.poll(queuedOnSite, PATIENTLY).toBe(0);
    // The other site is the clock. The worker learns of the block at its next heartbeat.
    const letPass = async (count) => {
      const until = other.requests.length + count;
      await expect.poll(() => other.requests.length, PATIENTLY).toBeGreaterThan(until);
    };
    await letPass(25);
    const atBlock = site.requests.length;
    await letPass(10);
    expect(site.requests).toHaveLength(atBlock);

    await press(tab, 'Pause');
    await see(tab, 'no worker sends a request');
    expect((await crawl.progress()).paused).toBe(true);
    await press(tab, 'Resume');
    await see(tab, 'Crawling');
  });

  test('shows markup as text, in every view and at phone width', async () => {
    const path = `/${encodeURIComponent(MARKUP)}?q='onmouseover='window.ran=1`;
    const image = await sharp({ create: { width: 300, height: 200, channels: 3, background: 'teal' } })
      .png()
      .toBuffer();
    const pages = {
      [path.replaceAll("'", '%27')]: `<title>${ESCAPED}</title><p>otter ${ESCAPED}</p><script>window.ran=1</script>
         <img src="/a.png" alt="${ESCAPED}"><a href="/broken">on</a>`,
      '/a.png': { headers: { 'content-type': 'image/png' }, body: image },
      '/broken': 500,
    };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url(path), { media: 'images', retries: 0 });
    await crawl.block('blocked.invalid', { reason: MARKUP });
    const api = await serve(crawl, { token: undefined });
    const tab = await openTab(api.url, { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
    const expectInert = async () => {
      expect(await tab.evaluate('[window.ran, document.querySelector("main script, [onerror]")]')).toEqual([
        undefined,
        null,
      ]);
      expect(await tab.evaluate('document.documentElement.scrollWidth')).toBe(360);
    };

    for (const view of VIEWS) {
      await visit(tab, view);
      if (['Overview', 'Pages', 'Gallery', 'Blocks'].includes(view)) await see(tab, MARKUP);
      if (view === 'Gallery')
        await expect
          .poll(() => tab.evaluate('document.querySelector("img.picture").naturalWidth'), PATIENTLY)
          .toBeGreaterThan(0);
      await expectInert();
    }
    await search(tab, 'otter');
    await tab.getByRole('link', { name: MARKUP }).click();
    await tab.locator('.text-region', { hasText: `otter ${MARKUP}` }).waitFor();
    expect(await tab.locator('.url-summary h2').textContent()).toBe(MARKUP);
    expect(await tab.locator('.address').textContent()).toBe(new URL(site.url(path)).href);
    await expectInert();
    await tab.goto(`${api.url}#/url?url=${encodeURIComponent(MARKUP)}`);
    await see(tab, 'is not an http(s) URL');
    await expectInert();

    await visit(tab, 'Dead letters');
    await tab.getByRole('button', { name: `Retry ${site.url('/broken')}` }).focus();
    await tab.keyboard.press('Enter');
    await see(tab, 'No dead letters');
    await see(tab, 'no worker is running');
  });

  test('cannot be driven by another page', async () => {
    const crawl = await newStore().open();
    await crawl.seed([]);
    const api = await serve(crawl, { token: undefined });
    const site = await startSite({ '/': page('other') });
    const tab = await openTab(site.url());
    tab.removeAllListeners('request');
    await tab.evaluate((url) => fetch(url, { method: 'POST', mode: 'no-cors' }).catch(() => {}), `${api.url}v1/pause`);
    expect((await crawl.progress()).paused).toBe(false);
  });
});
