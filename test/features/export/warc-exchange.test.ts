import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { WARCParser } from 'warcio';
import { describeOnBothStores } from '../../support/crawl.ts';
import { links, page, redirect, startSite } from '../../support/site.ts';

async function exported(crawl, folder, site) {
  const out = join(folder, 'out.warc.gz');
  await crawl.export({ out, format: 'warc' });
  const records = {};
  for await (const record of new WARCParser(createReadStream(out))) {
    const fields = Object.fromEntries(record.warcHeaders.headers);
    if (record.warcTargetURI) records[record.warcTargetURI.slice(site.origin.length)] = fields;
  }
  return records;
}

describeOnBothStores('a WARC export', (newStore) => {
  test('gives the address, and says that a connection dropped', async () => {
    const site = await startSite(
      {
        '/': links('/a', '/cut'),
        '/a': page('same', '/copy'),
        '/copy': page('same', '/copy'),
        '/cut': (_request, response) => {
          response.writeHead(200, { 'content-type': 'text/html', 'content-length': 9999 });
          response.write(page('cut'), () => response.destroy());
        },
      },
      { host: 2 },
    );
    const store = newStore();
    const records = await exported(await store.crawl(site.url()), store.folder, site);
    expect(records['/a']['warc-ip-address']).toBe(site.hostname);
    expect(records['/a']).not.toHaveProperty('warc-truncated');
    expect(records['/cut']).toMatchObject({ 'warc-truncated': 'disconnect', 'warc-ip-address': site.hostname });
    expect(records['/copy']['warc-type']).toBe('revisit');
    expect(records['/copy']).not.toHaveProperty('warc-ip-address');
  });

  test('names the URL that answered, after a redirect to the same key', async () => {
    const html = page('same', '/copy');
    const site = await startSite({ '/a': redirect('/a?utm_source=x'), '/a?utm_source=x': html, '/copy': html });
    const store = newStore();
    const records = await exported(await store.crawl(site.url('/a')), store.folder, site);
    expect(Object.keys(records).sort()).toEqual(['/a?utm_source=x', '/copy']);
    expect(records['/copy']['warc-refers-to-target-uri']).toBe(site.url('/a?utm_source=x'));
    expect(readFileSync(join(store.folder, 'out.cdxj'), 'utf8')).toContain(`"url":"${site.url('/a?utm_source=x')}"`);
  });
});
