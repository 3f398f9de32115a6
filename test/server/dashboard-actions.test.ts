import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { openCrawl } from '../../src/index.ts';
import { startServer } from '../../src/server/server.ts';
import { file, pageWith, png } from '../features/media/fixtures.ts';
import { page, redirect, startSite } from '../support/site.ts';
import { describeInChromium } from './browser.ts';
import { PATIENTLY } from './served.ts';

// The cases share one crawl, and each has hosts of its own.
const SETTINGS = {
  allowNet: '127.0.0.0/24',
  delay: 0,
  retries: 0,
  sitemaps: false,
  media: 'images',
  maxPagesPerHost: 4,
};

const press = (tab, name) => tab.getByRole('button', { name, exact: true }).last().click();
const see = (tab, text) => tab.getByText(text).first().waitFor();
const bare = (site) => new URL(site.origin).host;
const rowOf = (tab, site) =>
  tab.getByRole('row').filter({ has: tab.getByRole('link', { name: site.hostname, exact: true }) });
const toast = (tab, tone, hasText) => tab.locator(`.toast.tone-${tone}`, { hasText }).first().waitFor();

describeInChromium("the dashboard's hosts and actions", (openTab) => {
  let [crawl, server, lastHost] = [null, null, 9];

  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), 'treadlight-test-'));
    crawl = await openCrawl({ ...SETTINGS, store: join(folder, 'store'), contact: 'ops@example.com' });
    await crawl.seed([]);
    const stop = new AbortController();
    const working = crawl.work({ untilDone: false, signal: stop.signal });
    server = await startServer(crawl, { bind: '127.0.0.1', port: 0, notify() {} });
    return async () => {
      stop.abort();
      await Promise.all([working, server.close()]);
      await crawl.close();
      rmSync(folder, { recursive: true, force: true });
    };
  });

  const newSite = (pages) => startSite(pages, { host: ++lastHost });
  const addressOf = (view, values = {}) => `${server.url}#/${view}?${new URLSearchParams(values)}`;
  const open = (view, values) => openTab(addressOf(view, values));
  const until = (read) => expect.poll(read, { ...PATIENTLY, interval: 20 });
  const outcomeOf = async (url) => (await crawl.page(url))?.outcome;

  async function crawled(...seeds) {
    await crawl.seed(seeds);
    const isBusy = ({ outcomes, hosts, media }) => outcomes.queued + hosts.active + media.queued + media.processing > 0;
    await until(async () => isBusy(await crawl.status())).toBe(false);
  }

  async function fetchNow(tab, url) {
    await tab.goto(addressOf('url', { url }));
    await press(tab, `Fetch now ${url}`);
  }

  test('a site without https is not called deferred, and the filter takes what people paste', async () => {
    const [site, other] = [await newSite({ '/': page('plain') }), await newSite({ '/': page('other') })];
    await crawled(bare(site), other.url());
    const tab = await open('hosts');
    expect(await rowOf(tab, site).innerText()).toMatch(/idle\s+Nothing is queued/);
    for (const [typed, wanted, unwanted] of [
      [site.url('/a?b'), site, other],
      [bare(other), other, site],
    ]) {
      await tab.getByRole('searchbox').fill(typed);
      await tab.keyboard.press('Enter');
      await rowOf(tab, unwanted).waitFor({ state: 'detached' });
      await rowOf(tab, wanted).waitFor();
    }
  });

  test('a row says how much of its host is blocked', async () => {
    const pages = { '/': page('home', '/a'), '/a': page('a') };
    const [byPort, frontOnly] = [await newSite(pages), await newSite(pages)];
    await crawled(byPort.url(), frontOnly.url());
    await crawl.block(bare(byPort));
    await crawl.block(`re:^${frontOnly.url()}$`);
    const tab = await open('hosts');
    expect(await rowOf(tab, byPort).locator('.badge').innerText()).toBe('blocked');
    expect(await rowOf(tab, frontOnly).locator('.badge').innerText()).toBe('partly blocked');
  });

  test('a row gives the delay in force, and the rule that leaves it idle', async () => {
    const site = await newSite({ '/robots.txt': 'User-agent: *\nCrawl-delay: 8\nDisallow: /' });
    const outside = await startSite({}, { host: 257 });
    await crawled(site.url(), outside.url());
    const tab = await open('hosts');
    expect(await rowOf(tab, site).innerText()).toMatch(/robots.txt forbids every page.*8 s\s+the site's Crawl-delay/s);
    expect(await rowOf(tab, outside).innerText()).toContain('--allow-net');
    await press(tab, `Delay ${site.hostname}`);
    await tab.getByLabel('Delay between requests').fill('2s');
    await tab.keyboard.press('Enter');
    await toast(tab, 'warn', "is 8 s (the site's Crawl-delay), which is longer than 2 s");
    await tab.goto(addressOf('url', { url: site.url() }));
    await tab.locator('.facts', { hasText: /Host delay8 s \(the site's Crawl-delay\)robots.txt read/ }).waitFor();
  });

  test("the Delay form opens with the host's delay, and only its own button removes that", async () => {
    const site = await newSite({ '/': page('home') });
    await crawled(site.url());
    await crawl.setHostDelay(site.hostname, '90s');
    const tab = await open('hosts');
    const box = tab.getByLabel('Delay between requests');
    await press(tab, `Delay ${site.hostname}`);
    expect(await box.inputValue()).toBe('90 s');
    await tab.keyboard.press('Enter');
    await toast(tab, 'good', 'is now 90 s');
    await tab.getByRole('button', { name: `Delay ${site.hostname}` }).press('Enter');
    await box.fill('');
    await tab.keyboard.press('Enter');
    expect(await crawl.hostDelays(site.hostname)).toMatchObject([{ delayMs: 90_000 }]);
    await press(tab, "Use the crawl's");
    await until(() => crawl.hostDelays(site.hostname)).toMatchObject([{ hasOwnDelay: false }]);
  });

  test('Retry and Fetch now do what was asked, or say until when they cannot', async () => {
    const pages = { '/': page('home', '/a', '/b', '/c'), '/a': 500, '/b': 500, '/c': 500 };
    const site = await newSite(pages);
    await crawled(site.url());
    const tab = await open('dead', { host: site.hostname });
    await press(tab, `Retry all of ${site.hostname}`);
    await toast(tab, 'busy', 'Queued 3 dead letters for one more try');
    await until(async () =>
      (await crawl.listDeadLetters({ host: site.hostname })).items.map(({ attempts }) => attempts),
    ).toEqual([2, 2, 2]);
    await fetchNow(tab, site.url());
    await toast(tab, 'good', 'It was fetched, and is unchanged.');

    pages['/a'] = { status: 503, headers: { 'retry-after': '7200' } };
    await crawl.fetchNow(site.url('/a'));
    await fetchNow(tab, site.url('/b'));
    await toast(tab, 'warn', /The site takes no request until .*\(in 2 h\)/);
    await tab.goto(addressOf('dead', { host: site.hostname }));
    await press(tab, `Retry ${site.url('/b')}`);
    await toast(tab, 'warn', /Did not queue 1 dead letter .*\(in 2 h\)/);
    await see(tab, 'Also unfetched: 1 deferred URL');
    expect(await outcomeOf(site.url('/b'))).toBe('dead');
  });

  test('Fetch now says what came of it', async () => {
    const pages = { '/robots.txt': 'User-agent: *\nDisallow: /private', '/old': page('old'), '/new': page('new') };
    const [site, looping] = [await newSite(pages), await newSite({ '/a': redirect('/b'), '/b': redirect('/a') })];
    await crawled(site.url('/old'), site.url('/new'), site.url('/lost'), looping.url('/a'));
    pages['/old'] = redirect('/new');
    const tab = await open('overview');
    for (const [url, tone, text] of [
      [site.url('/old'), 'calm', `It redirects to ${site.url('/new')}, which was fetched, and is unchanged.`],
      [site.url('/lost'), 'bad', 'It failed (the server answered 404).'],
      [looping.url('/a'), 'bad', 'which failed (it redirects back into its own chain)'],
      [
        site.url('/private'),
        'warn',
        /line 2: Disallow: \/private\)\. That copy of robots.txt was read (just now|.* ago)/,
      ],
    ]) {
      await fetchNow(tab, url);
      await toast(tab, tone, text);
    }
  });

  test('Dead letters lists media and keeps to a port, and the Gallery shows a file that another host has too', async () => {
    const pages = {
      '/': pageWith('home', '<img src="/cut.png"><img src="/a.png" alt="Shared picture">'),
      '/cut.png': file((await png('blue')).subarray(0, 60)),
      '/a.png': file(await png()),
    };
    const [first, site] = [await newSite(pages), await newSite(pages)];
    const otherPort = await startSite({ '/': 500 }, { host: lastHost });
    await crawled(first.url());
    await crawled(site.url(), otherPort.url());
    const tab = await open('dead', { host: bare(site) });
    await see(tab, site.url('/cut.png'));
    expect(await tab.getByRole('button', { name: /^Retry http/ }).count()).toBe(1);
    await press(tab, `Retry all of ${bare(site)}`);
    await toast(tab, 'busy', 'Queued 1 dead letter for');
    await tab.goto(addressOf('media', { host: site.hostname }));
    await see(tab, 'Shared picture');
  });

  test('Add seeds reads its text as a seed file, and reports each line', async () => {
    const site = await newSite({ '/my%20page.html': page('spaced') });
    const tab = await open('overview');
    await press(tab, 'Add seeds');
    const url = site.url('/my page.html');
    await tab
      .getByRole('textbox', { name: 'URLs' })
      .fill(`\n# Ours\n${url}\nftp://a.invalid/\n${url}\nnonsense\n${site.url()} # home`);
    await press(tab, 'Add');
    await see(tab, 'Added 2 seeds.');
    expect(await tab.getByRole('dialog').getByRole('listitem').allInnerTexts()).toEqual([
      `Line 3: ${encodeURI(url)} was added.`,
      expect.stringMatching(/^Line 4: "ftp:.* is not an http or https URL/),
      `Line 5: ${encodeURI(url)} is the same as line 3.`,
      expect.stringMatching(/^Line 6: "nonsense"/),
      `Line 7: ${site.url()} was added.`,
    ]);
    await until(() => outcomeOf(url)).toBe('stored');
    expect((await crawl.listHosts({ name: 'page.html' })).items).toEqual([]);
  });

  test('messages name no field of the API and no flag', async () => {
    const [site, unseeded] = [await newSite({ '/': page('home') }), await newSite({ '/': page('alone') })];
    await crawled(site.url());
    const tab = await open('hosts');
    await press(tab, `Delay ${site.hostname}`);
    for (const [typed, answer] of [
      ['soon', 'The delay must be a duration with a unit'],
      ['9'.repeat(50), 'What you entered cannot be used. It must have at most 40 characters.'],
      ['2 min', 'is now 2 min'],
    ]) {
      await tab.getByLabel('Delay between requests').fill(typed);
      await tab.keyboard.press('Enter');
      await see(tab, answer);
    }
    await press(tab, 'Add seeds');
    await tab.getByRole('textbox', { name: 'URLs' }).fill('  ');
    await press(tab, 'Add');
    await see(tab, 'The text has no seeds');
    await tab.keyboard.press('Escape');
    await fetchNow(tab, unseeded.url());
    await press(tab, 'Fetch this page');
    await toast(tab, 'good', 'a new version is stored');
  });

  test('the size of the store and the broken links are shown', async () => {
    const site = await newSite({ '/': page('home', '/a', '/lost'), '/a': page('a', '/lost') });
    await crawled(site.url());
    const tab = await open('overview');
    await see(tab, /^\d+\.\d [KM]B in all$/);
    await tab.goto(addressOf('links', { host: site.hostname }));
    await see(tab, 'Checked 2 stored pages');
    expect(await tab.getByRole('row').last().innerText()).toMatch(
      /\/lost\s+failed\s+status 404.*“\/lost”.*“\/lost”\s+2$/s,
    );
  });
});
