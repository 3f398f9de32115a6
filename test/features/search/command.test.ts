import { expect, test } from 'vitest';
import { newStore } from '../../support/crawl.ts';
import { shell } from '../../support/shell.ts';
import { article, siteOf } from './support.ts';

test('search prints results alone on standard output, and tells a query from a mistyped flag', async () => {
  const [store, site] = [newStore(), await siteOf({ '/a': article('Birds', 'a grey heron') })];
  await store.crawl(site.url());
  const { run } = shell();

  const first = await run(['search', '-grey', 'heron', '--json', ...store.flags]);
  expect(JSON.parse(first.stdout)).toEqual({ url: site.url('/a'), title: 'Birds', snippet: expect.any(String) });
  expect(first.stderr).toContain('Indexing for search: 2 pages to go.');

  const [terminal, none, typo] = await Promise.all([
    run(['search', 'GREY', 'birds', ...store.flags], { terminal: true }),
    run(['search', '--otter', ...store.flags]),
    run(['search', 'heron', '--hots', 'example.com', ...store.flags]),
  ]);
  expect(terminal.stdout).toContain(`\x1b[7mBirds\x1b[27m\n  ${site.url('/a')}\n  a \x1b[7mgrey\x1b[27m heron`);
  expect(none).toMatchObject({ code: 0, stdout: '', stderr: 'Nothing matches.\n' });
  expect(typo).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('--hots') });
});
