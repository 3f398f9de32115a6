import { expect, test } from 'vitest';
import { markdownTitle } from '../../../src/parse/markdown-title.ts';
import { serve } from '../../server/served.ts';
import { collect, describeOnBothStores, newStore, outcomesOf } from '../../support/crawl.ts';
import { asPdf, draw, pdf, picture } from '../../support/pdf.ts';
import { page, startSite } from '../../support/site.ts';

const report = (words, info = {}, pixel = 'a') =>
  pdf(
    [
      { content: [draw('Tides', { y: 80, size: 20 }), draw('See more', { y: 120 }), '/X0 Do'], links: [LINK] },
      draw(words, { y: 120 }),
    ],
    { info, forms: [picture(pixel)] },
  );
const LINK = { url: 'more', left: 68, right: 100, y: 120 };
const typed = (type, body) => ({ headers: { 'content-type': type }, body });

describeOnBothStores('a PDF', (newStore) => {
  test('has all that a page has, and changes as one does', async () => {
    const scan = pdf([['/X0 Do']], { forms: [picture('a')] });
    const pages = {
      '/': page('home', '/a.pdf', '/scan.pdf', '/broken.pdf', '/download'),
      '/a.pdf': asPdf(report('Neap tides are weak.', { Author: 'Ann Lee' })),
      '/scan.pdf': ({ headers }) => (headers['if-none-match'] ? 304 : asPdf(scan, { etag: '"1"' })),
      '/broken.pdf': asPdf('%PDF-1.7 and no more'),
      '/download': typed('application/octet-stream', pdf([draw('Sandbanks move.', { y: 99 })])),
      '/more': page('more'),
    };
    const site = await startSite(pages);
    const url = site.url('/a.pdf');
    const crawl = await newStore().crawl(site.url(), { accept: 'pdf' });
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      '/a.pdf': 'stored',
      '/scan.pdf': 'stored scanned',
      '/broken.pdf': 'stored damaged',
      '/download': 'stored',
      '/more': 'stored',
    });
    expect((await crawl.why(site.url('/scan.pdf'))).detail).toMatch(/is scanned/);
    const stored = await crawl.page(url);
    expect(stored).toMatchObject({ title: 'Tides', contentType: 'application/pdf', charset: null, rendered: false });
    expect(await stored.body()).toEqual(pages['/a.pdf'].body);
    expect(await stored.text()).toBe('Tides\nSee more\nNeap tides are weak.');
    expect(await stored.byline()).toEqual({ author: 'Ann Lee', publishedAt: null });
    expect(await stored.links()).toEqual([{ url: site.url('/more'), text: 'more' }]);
    const markdown = `# Tides\n\nSee [more](${site.url('/more')})\n\nNeap tides are weak.\n`;
    const [change] = (await collect(crawl.feed({ with: ['markdown', 'html'] }))).filter((each) => each.url === url);
    expect(change).toMatchObject({ markdown, html: null });
    expect(await crawl.search('neap')).toEqual([{ url, title: 'Tides', snippet: expect.stringContaining('are weak') }]);
    expect(await crawl.search('sandbanks')).toMatchObject([{ url: site.url('/download') }]);

    const outcomeAfter = async (file) => {
      pages['/a.pdf'] = asPdf(file);
      await crawl.recrawl();
      await crawl.work();
      return (await crawl.page(url)).outcome;
    };
    expect(await outcomeAfter(report('Neap tides are weak.', { CreationDate: 'D:2026' }))).toBe('unchanged');
    expect((await outcomesOf(crawl, site))['/scan.pdf']).toBe('unchanged scanned');
    expect(await outcomeAfter(report('Neap tides are weak.', {}, 'b'))).toBe('stored');
    expect(await outcomeAfter(report('Spring tides are strong.'))).toBe('stored');
    expect((await crawl.diff(url)).diff).toContain('-Neap tides are weak.\n+Spring tides are strong.');
    expect(await crawl.search('neap')).toEqual([]);
  });
});

test.each([
  ['---\r\ntitle: "Tides: a guide"\r\n---\r\n# Start', 'Tides: a guide'],
  ['---\nlayout: post\n---\n\n# Tides #\n', 'Tides'],
  ['Tides\r\n=====\r\n', 'Tides'],
  ['Run this:\n\n```sh\n# a comment\n```', null],
])('the title of the Markdown body %j', (body, title) => expect(markdownTitle(body)).toBe(title));

test('PDFs and JSON are kept only when they are accepted, and every kind of text gives its text', async () => {
  const site = await startSite({
    '/': page('home', '/a.json', '/a.md', '/a.txt', '/download', '/untyped'),
    '/a.json': typed('application/json', '{"name": "caf\\u00e9\\nnoir", "id": 12345678901234567890}'),
    '/a.md': typed('text/markdown', '# Notes\n\nOn *herons*.\n'),
    '/a.txt': typed('text/plain', 'On  egrets.'),
    '/download': typed('application/force-download', report('Saved.')),
    '/untyped': typed('application/octet-stream', report('Sniffed.')),
  });
  const plain = await newStore().crawl(site.url());
  expect(Object.values(await outcomesOf(plain, site)).filter((each) => each === 'skipped content-type')).toHaveLength(
    3,
  );
  expect((await plain.why(site.url('/untyped'))).detail).toContain('--accept application/pdf');

  const crawl = await newStore().crawl(site.url(), { accept: ['application/json', 'application/pdf'] });
  const api = await serve(crawl);
  const read = async (extra) => {
    const { items } = (await api.get('/v1/feed', { with: extra })).body;
    return Object.fromEntries(items.map((item) => [new URL(item.url).pathname, item[extra]]));
  };
  expect(await read('text')).toMatchObject({
    '/a.json': '{"name": "café noir", "id": 12345678901234567890}',
    '/a.md': '# Notes\nOn *herons*.',
    '/a.txt': 'On egrets.',
    '/download': 'Tides\nSee more\nSaved.',
  });
  expect(await read('markdown')).toMatchObject({
    '/a.json': expect.stringMatching(/^```json\n{"name".*}\n```\n$/),
    '/a.md': '# Notes\n\nOn *herons*.\n',
    '/download': expect.stringMatching(/^# Tides\n\nSee /),
  });
  expect(await crawl.search('herons')).toMatchObject([{ url: site.url('/a.md'), title: 'Notes' }]);
  expect(await crawl.search('café noir')).toMatchObject([{ url: site.url('/a.json') }]);
});
