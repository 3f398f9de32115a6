import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { openCrawl } from '../../src/index.ts';
import { LongAnswers } from '../../src/mcp/long-answers.ts';
import { newStore, temporaryFolder } from '../support/crawl.ts';
import { QUICK, shell } from '../support/shell.ts';
import { page, prose, redirect, startSite } from '../support/site.ts';

const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const cursorIn = (note) => /"cursor": "(.*)"/.exec(note)?.[1];

test("the SDK's client lists and calls every tool", async () => {
  const unallowed = await startSite({ '/': page('unallowed') }, { host: 2 });
  const paragraphs = Array.from({ length: 120 }, (_, i) => prose(i));
  const pages = {
    '/robots.txt': 'User-agent: *\nDisallow: /private',
    '/': page('home', '/birds', '/private', '/more'),
    '/birds': '<title>Birds</title><p>A heron stands still.</p>',
    '/long': `<main><p>${paragraphs.join('<p>')}</main>`,
    '/away': redirect(unallowed.url()),
  };
  const site = await startSite(pages);
  const cwd = temporaryFolder();
  const client = new Client({ name: 'test', version: '1' });
  const args = [COMMAND, 'mcp', ...QUICK, '--delay', '20ms', '--header', 'X-Key: 1'];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd }));
  onTestFinished(() => client.close());
  const called = new Set();
  async function call(name, input = {}) {
    called.add(name);
    const { content, isError = false } = await client.callTool({ name, arguments: input });
    return { text: content[0].text, note: content[1]?.text, isError };
  }
  const failure = (pattern) => ({ isError: true, text: expect.stringMatching(pattern) });

  expect((await call('status')).text).toMatch(/^Nothing has been crawled yet/);
  const parts = [await call('get_page', { url: site.url('/long') })];
  for (let cursor = cursorIn(parts[0].note); cursor; cursor = cursorIn(parts.at(-1).note))
    parts.push(await call('get_page', { url: site.url('/long'), cursor }));
  expect(parts.map(({ note }) => note.slice(0, 11))).toEqual(['Part 1 of 3', 'Part 2 of 3', 'Part 3 of 3']);
  expect(parts.map(({ text }) => text).join('')).toBe(`${paragraphs.join('\n\n')}\n`);

  const crawled = await call('crawl_site', { url: site.url(), max_pages: 2 });
  expect(crawled.text).toMatch(/^2 URLs asked for.* 2 links left. It reached max_pages.*\/birds stored: Birds$/s);
  expect(site.paths()).toEqual(['/long', '/', '/birds']);
  expect((await call('search', { query: 'heron' })).text).toContain(site.url('/birds'));
  expect((await call('get_page', { url: site.url('/birds'), stored: true })).text).toBe('A heron stands still.\n');
  expect(JSON.parse((await call('status')).text)).toMatchObject({ withContent: 2, workers: [] });

  const added = await call('what_changed');
  expect(added.text.match(/ added /g)).toHaveLength(2);
  pages['/birds'] = '<title>Birds</title><p>A heron flies off.</p>';
  await call('crawl_site', { url: site.url(), refresh: true });
  const after = Number(/"after": (\d+)/.exec(added.note)[1]);
  expect((await call('what_changed', { after })).text).toMatch(/^\S+ changed \S+\/birds Birds$/);
  expect((await call('what_changed', { url: site.url('/birds') })).text).toContain('+A heron flies off.');
  expect(JSON.parse((await call('why', { url: site.url('/private') })).text)).toMatchObject({ reason: 'robots' });

  for (const name of ['get_page', 'crawl_site']) {
    for (const url of [unallowed.url(), site.url('/away')])
      expect(await call(name, { url })).toMatchObject(failure(/\(address\)/));
    expect(await call(name, { url: unallowed.url(), allowNet: 'loopback' })).toMatchObject(failure(/allowNet/));
    expect(await call(name, { url: 'ftp://x/' })).toMatchObject(failure(/no http or https URL/));
  }
  expect(await call('get_page', { url: site.url(), cursor: 'old-2' })).toMatchObject(failure(/expired/));
  const operator = await openCrawl({ store: join(cwd, 'crawl-data') });
  await operator.pause().finally(() => operator.close());
  expect(await call('get_page', { url: site.url() })).toMatchObject(failure(/paused/));

  expect(unallowed.requests).toEqual([]);
  expect(site.requests.filter(({ headers }) => headers['x-key'])).toEqual([]);
  expect(Math.min(...site.gaps())).toBeGreaterThan(18);
  expect((await client.listTools()).tools.map(({ name }) => name).sort()).toEqual([...called].sort());
});

test('calls that were read before the input ended are answered, without the text that refuses --purpose', async () => {
  const site = await startSite({ '/': '<meta name=robots content=noai><p>A reserved heron', '/free': '<p>Hello' });
  const store = newStore();
  await store.crawl(site.url());
  const calls = [
    ['get_page', { url: site.url('/free') }],
    ['get_page', { url: site.url(), stored: true }],
    ['search', { query: 'heron' }],
    ['what_changed', { url: site.url() }],
  ];
  const lines = calls.map(([name, input], id) =>
    JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: input } }),
  );
  const args = ['mcp', ...store.flags, '--purpose', 'ai-input'];
  const { code, stdout } = await shell().run(args, { input: `${lines.join('\n')}\n` });
  const answers = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.id - b.id);
  const refusal = `${site.url()} is left out (opt-out): its site refuses ai-input.`;
  expect([code, ...answers.map(({ result }) => result.content[0].text)]).toEqual([
    0,
    'Hello\n',
    refusal,
    refusal,
    refusal,
  ]);
});

test('a text without gaps is cut between characters, and the oldest answers expire', () => {
  const answers = new LongAnswers();
  const first = answers.first(`a${'😀'.repeat(15_000)}`);
  expect([first.text.isWellFormed(), answers.at(cursorIn(first.note)).text.isWellFormed()]).toEqual([true, true]);
  answers.first('a'.repeat(50_000_000));
  expect(() => answers.at(cursorIn(first.note))).toThrow(/expired/);
});
