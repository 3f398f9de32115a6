import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { gunzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BROWSER } from '../features/render/installed.ts';
import { newStore } from '../support/crawl.ts';
import { sharedBySuite } from '../support/lifetime.ts';
import { describeWith } from '../support/servers.ts';
import { page } from '../support/site.ts';
import { describeInChromium } from './browser.ts';
import { image, JAPANESE, libraryCrawl, NOTES } from './library-crawl.ts';
import { PATIENTLY, startWorker, TOKEN } from './served.ts';

/** The notes, six other pages and the front page. */
const PAGES = NOTES + 7;

const button = (tab, name) => tab.getByRole('button', { name, exact: true }).last();
const link = (tab, name) => tab.getByRole('link', { name, exact: true }).first();
const see = (tab, text) => tab.getByText(text).first().waitFor();
const settled = (tab) => tab.locator('.content:not([aria-busy]) .card').first().waitFor();
const texts = (tab, selector) => tab.locator(selector).allTextContents();
const eventually = (read) => expect.poll(read, PATIENTLY);
const focused = (tab) => tab.evaluate('document.activeElement.textContent');

async function go(tab, view, values = {}) {
  const hash = `#/${view}?${new URLSearchParams(values)}`;
  await tab.evaluate((to) => {
    location.hash = to;
    return new Promise((resolve) => addEventListener('hashchange', resolve, { once: true }));
  }, hash);
  await settled(tab);
}

/** Moves the page's clock from one refresh to the next, until `isDone`. */
async function refreshUntil(tab, isDone) {
  await eventually(async () => {
    await Promise.all([tab.waitForResponse(/v1\/status/), tab.clock.fastForward(2000)]);
    return isDone();
  }).toBeTruthy();
}

const refreshUntilShown = (tab, text) => refreshUntil(tab, () => tab.getByText(text).count());

/** A tunnel whose stall leaves its connections dead for good, as a lost network does. */
async function startTunnel(url) {
  const sockets = [];
  let isStalled = false;
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    if (isStalled) return;
    const upstream = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    sockets.push(upstream);
    socket.pipe(upstream).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void [server.close(), sockets.map((socket) => socket.destroy())]);
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    stall() {
      isStalled = true;
      for (const socket of sockets) socket.unpipe();
    },
    mend() {
      isStalled = false;
    },
  };
}

async function download(tab, choices) {
  await button(tab, 'Download').click();
  for (const [name, value] of Object.entries(choices)) await tab.locator(`dialog [name=${name}]`).selectOption(value);
  const [file] = await Promise.all([tab.waitForEvent('download'), tab.locator('dialog [type=submit]').click()]);
  await tab.locator('dialog').waitFor({ state: 'detached' });
  return { name: file.suggestedFilename(), bytes: await readFile(await file.path()) };
}

describeInChromium('the views of the dashboard', (openTab) => {
  async function signIn(url) {
    const tab = await openTab(url, { viewport: { width: 1200, height: 700 } });
    await tab.clock.install();
    await tab.getByLabel('Token').fill(TOKEN);
    await tab.keyboard.press('Enter');
    await settled(tab);
    return tab;
  }

  async function expectMainViews({ api, url }) {
    const tab = await signIn(api.url);
    await tab.locator('.latest-pages a').first().waitFor();
    for (const [view, text] of Object.entries({ hosts: 'docs.localhost', dead: url('/broken-1'), cycles: 'Cycle 1' })) {
      await go(tab, view);
      await see(tab, text);
    }
    await go(tab, 'pages', { host: 'docs.localhost', sort: 'size', order: 'desc' });
    await see(tab, `${PAGES} pages`);
    expect((await texts(tab, 'tbody a'))[0]).toBe('Long');
    const { name, bytes } = await download(tab, { format: 'jsonl', with: 'markdown' });
    const records = `${bytes}`
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([name, records.length]).toEqual(['pages.jsonl', PAGES]);
    expect(records.find(({ title }) => title === 'Guide').markdown).toContain('**high**');

    await go(tab, 'search', { q: 'tide noon' });
    expect(await texts(tab, 'mark')).toEqual(['tide', 'noon']);
    await link(tab, 'Guide').click();
    await tab.getByRole('region', { name: 'The text' }).getByText('The tide is high at noon.').waitFor();
    await link(tab, 'Markdown').click();
    await see(tab, 'The tide is **high** at noon.');
    await see(tab, /Refuses ai-input, ai-train .*noai/);
    await see(tab, 'No, stored as the server sent it');

    await go(tab, 'media');
    await tab.getByRole('link', { name: 'Wide logo' }).click();
    await tab
      .locator('.uses')
      .getByRole('link', { name: url('/guide') })
      .waitFor();
    await eventually(() => tab.locator('img.picture').evaluate((picture) => picture.naturalWidth)).toBe(900);
  }

  describeWith(['postgres', 's3'], 'on PostgreSQL with S3', (servers) => {
    test('show a crawl of named sites with TLS, behind a token', async () => {
      await expectMainViews(await libraryCrawl(newStore(servers.postgres.url), { blobs: `${servers.s3.url}/bodies` }));
    });
  });

  describe('on SQLite', () => {
    const library = sharedBySuite(() => libraryCrawl(newStore(), { render: 'auto', browser: BROWSER }));

    async function addPage(path, html) {
      library.pages[path] = html;
      await library.crawl.seed([library.url(path, 'news')]);
      await library.crawl.work();
    }

    test('show a crawl of named sites with TLS, behind a token', () => expectMainViews(library));

    test('say whether a page was rendered and what it loaded, and download a selection', async () => {
      const { api, url } = library;
      const tab = await signIn(api.url);
      await go(tab, 'url', { url: url('/app') });
      await see(tab, 'Yes, in a browser');
      await see(tab, '1 loaded, 1 not loaded');
      expect(
        await tab
          .locator('tr', { hasText: url('/ads.js') })
          .locator('.badge')
          .textContent(),
      ).toBe('robots');

      await go(tab, 'pages', { outcome: 'dead' });
      const csv = await download(tab, { format: 'csv' });
      expect(`${csv.bytes}`.match(/^https:[^,]+/gm).sort()).toEqual([1, 2, 3].map((n) => url(`/broken-${n}`)));
      await go(tab, 'pages', { host: 'docs.localhost' });
      const warc = await download(tab, { format: 'warc', purpose: 'ai-train' });
      const targets = `${gunzipSync(warc.bytes)}`.match(/(?<=^WARC-Target-URI: )\S+/gm);
      expect([warc.name, targets.length, targets.includes(url('/guide'))]).toEqual(['pages.warc.gz', PAGES - 1, false]);
    });

    test('mark what the index matched, and take a URL without its scheme', async () => {
      const { api, url } = library;
      const tab = await signIn(api.url);
      const expected = {
        securite: ['Sécurité', 'sécurité'],
        la: ['la'],
        鍵: ['鍵'],
        暗号化: ['暗号化'],
        सुरक्षा: ['सुरक्षा'],
      };
      for (const [q, marks] of Object.entries(expected)) {
        await go(tab, 'search', { q });
        expect(await texts(tab, 'mark'), q).toEqual(marks);
      }
      await tab.getByRole('searchbox').fill(url('').replace('https://', '') + JAPANESE.slice(1));
      await tab.keyboard.press('Enter');
      expect(await tab.locator('.address').textContent()).toBe(decodeURI(url(JAPANESE)));
      await tab.goBack();
      await link(tab, 'Hindi').waitFor();
    });

    test('count and order pages, start the next at its top, and go back to the place', async () => {
      const { api, url } = library;
      const tab = await signIn(api.url);
      await go(tab, 'pages', { host: 'docs.localhost' });
      expect(await texts(tab, 'th[aria-sort=ascending]')).toEqual(['URL']);
      const first = await texts(tab, 'tbody .page-name .faint');
      await link(tab, 'Note 30').scrollIntoViewIfNeeded();
      const place = await tab.evaluate('scrollY');
      expect(place).toBeGreaterThan(500);
      await link(tab, 'Note 30').click();
      await see(tab, 'How it was found');
      await tab.goBack();
      await eventually(() => tab.evaluate('scrollY')).toBe(place);
      expect(await focused(tab)).toBe('Note 30');

      await link(tab, 'Next page').click();
      await link(tab, 'Note 59').waitFor();
      expect(await tab.evaluate('scrollY')).toBe(0);
      const urls = [...first, ...(await texts(tab, 'tbody .page-name .faint'))].map((each) => encodeURI(each));
      expect(urls).toEqual([...new Set(urls)].sort());
      expect([urls.length, urls[0]]).toEqual([PAGES, url('/')]);
    });

    test('show all of a long text, whole pictures at their size, and the word that changed', async () => {
      const { api, url, crawl } = library;
      const tab = await signIn(api.url);
      await go(tab, 'url', { url: url('/long') });
      await button(tab, 'Show more').click();
      await see(tab, 'The very end.');
      expect((await texts(tab, '.prose p')).filter(Boolean)).toHaveLength(301);

      await go(tab, 'media');
      const boxOf = (name) => tab.getByRole('img', { name }).boundingBox();
      await eventually(() => boxOf('Small icon')).toMatchObject({ width: 16, height: 16 });
      await eventually(() => boxOf('Wide logo').then(({ width, height }) => Math.round(width / height))).toBe(9);

      const story = url('/story', 'news');
      await addPage('/story', '<title>Story</title><p>A heron stands in the reeds.</p>');
      await go(tab, 'url', { url: story });
      library.pages['/story'] = '<title>Story</title><p>A heron sleeps in the reeds.</p>';
      await startWorker(crawl);
      await crawl.fetchNow(story);
      await refreshUntilShown(tab, 'What changed');
      await eventually(() => texts(tab, '.diff mark')).toEqual(['stands', 'sleeps']);

      await tab.getByLabel('To', { exact: true }).selectOption('1');
      await button(tab, 'Compare').press('Enter');
      await see(tab, 'The visible text is the same.');
      expect(await focused(tab)).toBe('Compare');
    });

    test('stay current, keep a selection and the focus, and say when they are not current', async () => {
      const { api, pages } = library;
      const tab = await signIn(api.url);
      const errors = tab.getByRole('link', { name: /^Errors/ });
      await errors.focus();
      await addPage('/first', page('First news'));
      await refreshUntilShown(tab, 'First news');
      expect(await focused(tab)).toMatch(/^Errors/);
      // The oldest row is about to leave the list, and its place keeps the focus.
      const oldest = tab.locator('.latest-pages a').last();
      await oldest.focus();
      await addPage('/extra', page('Extra news'));
      await refreshUntilShown(tab, 'Extra news');
      expect(await oldest.evaluate((element) => element === document.activeElement)).toBe(true);

      await go(tab, 'pages', { host: 'news.localhost' });
      await link(tab, 'First news').selectText();
      await addPage('/a-second', page('Second news'));
      await refreshUntilShown(tab, 'Second news');
      expect(await tab.evaluate('String(getSelection())')).toBe('First news');

      await go(tab, 'media');
      await tab.getByRole('img', { name: 'Small icon' }).waitFor();
      const fetched = [];
      tab.on('request', (request) => request.url().includes('/v1/media/file') && fetched.push(request.url()));
      pages['/photo.png'] = await image(300, 200, 'olive');
      await addPage('/third', `${page('Third news')}<img src=/photo.png alt="New photo">`);
      await refreshUntil(tab, () => tab.getByRole('img', { name: 'New photo' }).count());
      expect(fetched).toHaveLength(1);

      await go(tab, 'search', { q: 'fourth' });
      await addPage('/fourth', page('Fourth news'));
      await refreshUntilShown(tab, /^As of/);
      await see(tab, 'Nothing matches');
      await button(tab, 'Search').click();
      await link(tab, 'Fourth news').waitFor();
      expect(await tab.getByText(/^As of/).count()).toBe(0);
    });

    test('say Offline while the server does not answer, and recover', async () => {
      const tunnel = await startTunnel(library.api.url);
      const tab = await signIn(tunnel.url);
      const stepUntil = (text) =>
        eventually(async () => {
          await tab.clock.runFor(1000);
          return tab.getByText(text).count();
        }).toBeGreaterThan(0);
      tunnel.stall();
      await button(tab, 'Pause').click();
      expect(await button(tab, 'Pause').getAttribute('aria-busy')).toBe('true');
      await tab.clock.runFor(4500);
      expect(await texts(tab, '.top .badge')).toEqual(['Offline']);
      await see(tab, /^As of/);

      tunnel.mend();
      await stepUntil('may or may not have been done');
      await eventually(() => texts(tab, '.top .badge')).toEqual(['Idle']);
      await tab.locator('[name=pause]:not([aria-busy])').waitFor();
    });

    test('take a double click for one, and ignore a click on a button that has just moved', async () => {
      const { api, crawl } = library;
      const tab = await signIn(api.url);
      const posts = [];
      tab.on('request', (request) => request.method() === 'POST' && posts.push(new URL(request.url()).pathname));
      await go(tab, 'dead');
      await tab.clock.pauseAt((await tab.evaluate('Date.now()')) + 1000);
      async function clickAgain(clickCount) {
        await tab.mouse.down({ clickCount });
        await tab.mouse.up({ clickCount });
      }

      await button(tab, 'Pause').click();
      await button(tab, 'Resume').waitFor();
      await clickAgain(1);
      await tab.keyboard.press('Enter');
      await tab.clock.runFor(1000);
      await clickAgain(2);

      const retries = tab.locator('tbody button');
      await retries.first().click();
      await eventually(() => retries.count()).toBe(2);
      await clickAgain(1);
      await tab.clock.runFor(1000);
      await tab.keyboard.press('Enter');
      await button(tab, 'Resume').click();
      await button(tab, 'Pause').waitFor();
      expect(posts).toEqual(['/v1/pause', '/v1/dead-letters/retry', '/v1/resume']);
      expect((await crawl.status()).outcomes.dead).toBe(2);
    });
  });
});
