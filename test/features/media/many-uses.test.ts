import { expect, test } from 'vitest';
import { dependentUrls } from '../../../src/features/media/dependent-urls.ts';
import { describeOnBothStores } from '../../support/crawl.ts';
import { databaseOf } from '../search/support.ts';
import { sha256 } from './fixtures.ts';

const numbered = (count, make) => Array.from({ length: count }, (_, i) => make(String(i).padStart(4, '0'), i));
const pages = numbered(1200, (name, i) => ({ host: `host${i % 9}.example`, key: `page${name}`, kind: 'page' }));
const files = numbered(1200, (name) => ({
  host: 'cdn.example',
  key: `file${name}`,
  kind: 'media',
  hash: sha256(name),
}));
const urlOf = ({ host, key }) => `https://${host}/${key}`;

/** How many pages use each of the first files. The others have no use. */
const USES = [1, 1200, 600, 600, 0, 1000, 2];

async function fill(db) {
  const insert = (into, values, rows) => {
    const columns = { host: 'text', key: 'text', kind: 'text', hash: 'hash', file: 'text' };
    return db.bulk({ columns, sql: `INSERT INTO ${into} SELECT ${values} FROM rows r` }, rows);
  };
  await insert(
    'urls (host, key, kind, content_hash, short_url, cycle, depth, outcome)',
    "r.host, r.key, r.kind, r.hash, 'S/' || r.key, 1, 0, 'stored'",
    [...pages.map((page) => ({ ...page, hash: sha256(page.key) })), ...files],
  );
  await insert('contents (hash, file, start, length)', "r.hash, 'none', 0, 0", files);
  await insert(
    'media_files (hash, kind, type, extension, state, since)',
    "r.hash, r.kind, 'image/png', 'png', 'done', 0",
    files.map(({ hash }, i) => ({ hash, kind: i % 590 === 9 ? 'video' : 'images' })),
  );
  await insert(
    'media_uses (page_host, page_key, host, key)',
    "r.host, r.key, 'cdn.example', r.file",
    USES.flatMap((count, i) => pages.slice(0, count).map((page) => ({ ...page, file: files[i].key }))),
  );
}

describeOnBothStores('many files and uses', (newStore) => {
  test('are listed with their first thousand pages, filtered, and known to be in use', async () => {
    const store = newStore();
    const crawl = await store.open();
    await crawl.seed(['http://127.0.0.1/']);
    const db = await databaseOf(store);
    await fill(db);

    const { items } = await crawl.listMedia({ limit: USES.length });
    expect(items.map((item) => item.pages.map(({ url }) => url))).toEqual(
      USES.map((count) => pages.slice(0, count).map(urlOf).sort().slice(0, 1000)),
    );

    const first = await crawl.listMedia({ kind: 'video', limit: 2 });
    const second = await crawl.listMedia({ kind: 'video', limit: 2, cursor: first.next });
    expect([...first.items, ...second.items].map(({ url }) => url)).toEqual([9, 599, 1189].map((i) => urlOf(files[i])));
    expect(second.next).toBeNull();

    const unused = await dependentUrls.unused(db, files.slice(0, 8), []);
    expect(unused.map(({ key }) => key).sort()).toEqual(['file0004', 'file0007']);
  });
});
