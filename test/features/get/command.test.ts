import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newStore, temporaryFolder } from '../../support/crawl.ts';
import { asPdf, draw, pdf } from '../../support/pdf.ts';
import { shell } from '../../support/shell.ts';
import { startSite } from '../../support/site.ts';

const article = (name) =>
  `<title>${name}</title><meta name=author content=Ann><main><h1>${name}</h1><p>See <a href=/next>next</a>.</p></main>`;

function user() {
  const { run, cwd } = shell();
  const home = temporaryFolder();
  const env = { XDG_CACHE_HOME: home };
  return { cwd, home, get: (...args) => run(['get', '--allow-net', '127.0.0.1', ...args], { env }) };
}

test('separate commands share robots.txt and the delay, in a row and at once, and leave no store', async () => {
  const robots = { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nCrawl-delay: 0.25\nDisallow: /no' };
  const site = await startSite((path) => (path === '/robots.txt' ? robots : article(path.slice(1))));
  const { get, cwd, home } = user();
  const quick = (...args) => get('--delay', '0', ...args);
  const [markdown, text] = await Promise.all([
    quick(site.url('/secret-plans'), '--header', 'X-Key: 1'),
    quick(site.url('/b'), site.url('/no'), site.url('/c'), '--format', 'text'),
  ]);
  expect(markdown).toMatchObject({
    code: 0,
    stderr: '',
    stdout: `# secret-plans\n\nSee [next](${site.url('/next')}).\n`,
  });
  expect(text).toMatchObject({
    code: 1,
    stdout: `==> ${site.url('/b')} <==\n\nb\nSee next.\n\n==> ${site.url('/c')} <==\n\nc\nSee next.\n\n`,
    stderr: expect.stringMatching(/^treadlight: \S+\/no has no content \(robots\): .*line 3: Disallow: \/no\.\n$/),
  });
  const json = JSON.parse((await quick(site.url('/d'), '--json', '--omit', 'h1', '--no-link-targets')).stdout);
  expect(json).toMatchObject({
    title: 'd',
    author: 'Ann',
    status: 200,
    markdown: 'See next.\n',
    links: [{ text: 'next' }],
  });

  expect(site.requests.map(({ path }) => path).sort()).toEqual(['/b', '/c', '/d', '/robots.txt', '/secret-plans']);
  expect(Math.min(...site.gaps())).toBeGreaterThan(248);
  const withKey = site.requests.filter(({ path, headers }) => headers['x-key'] && path !== '/robots.txt');
  expect(withKey.map(({ path }) => path)).toEqual(['/secret-plans']);
  expect(readdirSync(cwd)).toEqual([]);
  const cache = join(home, 'treadlight', 'hosts');
  expect(readdirSync(cache)).toEqual(['crawl.db']);
  expect(readFileSync(join(cache, 'crawl.db'), 'latin1')).not.toContain('secret-plans');
});

test('--header goes to the named site beside a crawl too, and a PDF without source stops no other URL', async () => {
  const site = await startSite({ '/a.pdf': asPdf(pdf([draw('Herons.', { y: 99 })])), '/': '<p>Home' });
  const store = newStore();
  await (await store.open({ header: 'X-Team: a' })).seed([]);
  const flags = ['--format', 'html', '--header', 'X-Key: 1', ...store.flags];
  expect(await user().get(site.url('/a.pdf'), site.url(), ...flags)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('<p>Home'),
    stderr: expect.stringContaining('has no source'),
  });
  const { headers } = site.requests.at(-1);
  expect([headers['x-key'], headers['x-team']]).toEqual(['1', undefined]);
});

test('wrong usage, a missing store and an unusable cache send nothing', async () => {
  const site = await startSite({ '/': article('home') });
  const { get, home } = user();
  writeFileSync(join(home, 'treadlight'), '');
  const cases = [
    [[site.url(), 'ftp://x/'], 2, /is no http or https URL/],
    [['--render', site.url(), '--format', 'pdf'], 2, /--format takes markdown, text, html, json/],
    [[site.url(), '--store', 'typo'], 1, /There is no crawl in/],
    [[site.url()], 1, /cannot be used .* XDG_CACHE_HOME/],
  ];
  for (const [args, code, message] of cases)
    expect(await get(...args)).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
  expect(site.requests).toEqual([]);
});
