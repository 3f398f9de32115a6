import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeOnBothStores, MARCH, sha256 } from '../../support/filled-store.ts';

describeOnBothStores('verify', (newStore) => {
  test('passes whole bodies of any size, and only notes a stray file', async () => {
    const { crawl, addPage, folder } = await newStore();
    await addPage('http://a.test/', 'small', {}, { gzip: true });
    await addPage('http://a.test/big', Buffer.alloc(5 << 20, 'a'), {}, { gzip: true });
    await addPage('http://a.test/film', Buffer.alloc(5 << 20, 'b'), { kind: 'media' }, { type: 'video/mp4' });
    writeFileSync(join(folder, 'warc', 'lost-1.warc.gz'), 'torn');
    expect(await crawl.verify()).toMatchObject({
      ok: true,
      checked: 3,
      unreferencedFiles: [{ name: 'lost-1.warc.gz' }],
    });
  });

  test('finds a missing rendition', async () => {
    const { crawl, addPage, insert } = await newStore();
    await addPage('http://a.test/photo', 'pixels', { kind: 'media' }, { type: 'image/png' });
    const [hash, type] = [sha256('pixels'), 'image/png'];
    await insert('media_files', { hash, kind: 'images', type, extension: 'png', state: 'done', since: MARCH });
    await insert('renditions', {
      hash,
      name: 'small',
      content_hash: sha256('lost'),
      type,
      size: 4,
      width: 1,
      height: 1,
    });
    expect(await crawl.verify()).toMatchObject({ ok: false, problems: [{ url: 'http://a.test/photo#small' }] });
  });

  test('finds damaged, swapped and missing bodies, in past versions too', async () => {
    const { crawl, db, addPage, insert, keyOf, folder } = await newStore();
    for (const name of ['damaged', 'whole', 'swapped']) await addPage(`http://a.test/${name}`, name);
    const whole = await db.get('SELECT start, length FROM contents WHERE hash = HASH(?)', [sha256('whole')]);
    await db.run('UPDATE contents SET start = ?, length = ? WHERE hash = HASH(?)', [
      whole.start,
      whole.length,
      sha256('swapped'),
    ]);
    const past = { version: 1, content_hash: sha256('lost'), changed_at: MARCH, ended_at: MARCH, ended_by: 'changed' };
    await insert('versions', { ...keyOf('http://a.test/whole'), ...past });
    const file = join(folder, 'warc', readdirSync(join(folder, 'warc'))[0]);
    writeFileSync(file, readFileSync(file).fill(0, 40, 60));
    const { problems, ...counts } = await crawl.verify();
    expect(counts).toMatchObject({ ok: false, checked: 4, damaged: 3 });
    expect(problems.map(({ url, problem, current }) => `${url} ${problem} ${current}`).sort()).toEqual([
      'http://a.test/damaged unreadable true',
      'http://a.test/swapped mismatch true',
      'http://a.test/whole unreadable false',
    ]);
  });
});
