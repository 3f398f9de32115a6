import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { newStore } from '../../support/crawl.ts';
import { redirect, startSite } from '../../support/site.ts';
import { file, pageWith, png } from './fixtures.ts';

test('the record of a picture names the URL that answered, after a redirect to the same key', async () => {
  const site = await startSite({
    '/': pageWith('home', '<img src="/a.png">'),
    '/a.png': redirect('/a.png?utm_source=x'),
    '/a.png?utm_source=x': file(await png()),
  });
  const store = newStore();
  await store.crawl(site.url(), { media: 'images', role: 'crawl' });
  const folder = join(store.store, 'warc');
  const text = readdirSync(folder).map((name) => gunzipSync(readFileSync(join(folder, name))).toString('latin1'));
  expect(text.join()).toContain(`WARC-Target-URI: ${site.url('/a.png?utm_source=x')}\r\n`);
});
