import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { markdownPath } from '../../../src/features/export/markdown-path.ts';
import { describeOnBothStores } from '../../support/crawl.ts';
import { startSite } from '../../support/site.ts';
import { QUERIES } from './python-queries.ts';
import { pathsFound } from './support.ts';

const DOCS = '/usr/share/doc/python3.11/html';
const isSkipped = !existsSync(DOCS) && process.env.CI !== 'true';

const fileAt = async (path) =>
  path.endsWith('.html')
    ? readFile(join(DOCS, path)).then(
        (body) => ({ body }),
        () => 404,
      )
    : 404;

describeOnBothStores("Debian's python3.11-doc", (newStore) => {
  test.skipIf(isSkipped)('answers ten queries, and gives clean Markdown', { timeout: 240_000 }, async () => {
    const [store, site] = [newStore(), await startSite(fileAt)];
    const crawl = await store.crawl(site.url('/index.html'));
    for (const [query, path] of Object.entries(QUERIES))
      expect.soft(await pathsFound(crawl, query, { limit: 5 }), query).toContain(`/${path}`);

    // Only this page is exported, to spare the time of the other five hundred.
    const url = site.url('/library/json.html');
    const out = join(store.folder, 'markdown');
    const { fetchedAt } = await crawl.page(url);
    await crawl.export({ format: 'markdown', out, since: fetchedAt, until: fetchedAt });
    const markdown = readFileSync(join(out, markdownPath(url)), 'utf8');
    expect(markdown).toContain(
      "```python3\n>>> import json\n>>> json.dumps(['foo', {'bar': ('baz', None, 1.0, 2)}])\n",
    );
    expect(markdown).toContain('| JSON | Python |\n| --- | --- |\n| object | dict |\n');
    expect(markdown).toContain('\n## Basic Usage\n');
    expect(markdown).toContain(`](${site.url('/library/pickle.html#module-pickle')})`);
    expect(markdown).not.toMatch(/Navigation|Table of Contents|Previous topic|Next topic|Show Source|Report a Bug|¶/);
  });
});
