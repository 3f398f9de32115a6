import { randomBytes, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openFolderBlobs } from '../../src/blobs/drivers/folder.ts';
import { systemClock } from '../../src/core/clock.ts';
import { headerValue } from '../../src/core/response.ts';
import { openDatabaseBlobs } from '../../src/store/drivers/database-blobs/database-blobs.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../src/store/drivers/sqlite/sqlite-database.ts';
import { migrate } from '../../src/store/migrations/migrate.ts';
import { describeOnCitus, describeWith } from '../support/servers.ts';
import { codedRecord, collect, plainRecord, sha256, spooledRecord, tempFolder } from './records.ts';

const typed = (bytes, type) => plainRecord(bytes, ['Content-Type', type]);

function spool(bytes) {
  const path = join(tempFolder(), 'spool');
  writeFileSync(path, bytes);
  return spooledRecord(path, bytes.length);
}

/** Each record, and the text that SQL should see. */
const PAGES = [
  [plainRecord('<meta charset=utf-8><p>é\r\n\r\n😀'), '<meta charset=utf-8><p>é\r\n\r\n😀'],
  [codedRecord('<p>coded'), '<p>coded'],
  [plainRecord(''), ''],
  [typed([0x3c, 0x70, 0x3e, 0x80, 0xe9], 'text/html; charset=windows-1252'), '<p>€é'],
  [typed([0x3c, 0x70, 0x3e, 0x93, 0xfa], 'text/html; charset=shift_jis'), '<p>日'],
  [typed(Buffer.from('\ufeff<p>é', 'utf16le'), 'text/html'), '<p>é'],
  [typed('\ufeff<p>marked', 'text/html'), '<p>marked'],
  [typed([0x3c, 0x70, 0x3e, 0, 0xff, 0xed, 0xa0], 'text/html; charset=utf-8'), `<p>${'\ufffd'.repeat(4)}`],
  [typed('{"a":"é"}', 'application/json'), '{"a":"é"}'],
  [typed('%PDF-1.4 \0', 'application/pdf'), null],
];

function suite(openDatabase) {
  async function open() {
    const db = await openDatabase();
    onTestFinished(() => db.close());
    await migrate(db);
    const blobs = openDatabaseBlobs(db);
    return { db, blobs, writer: blobs.openWriter('w1') };
  }

  async function expectPages(db, blobs, locations) {
    for (const [i, { file, offset, length }] of locations.entries()) {
      const [record, text] = PAGES[i];
      const read = await blobs.read(locations[i]);
      expect(read.wire).toEqual(record.decoded ?? record.body.bytes);
      expect(headerValue(read.headers, 'content-encoding')).toBeNull();
      await db.run('INSERT INTO contents (hash, file, start, length) VALUES (HASH(?), ?, ?, ?)', [
        record.hash,
        file,
        offset,
        length,
      ]);
      await db.run(
        `INSERT INTO urls (host, key, short_url, kind, depth, cycle, outcome, content_hash, fetched_at)
         VALUES ('h', ?, ?, 'page', 0, 1, 'stored', HASH(?), ?)`,
        [`${i}`, `${i}`, record.hash, record.fetchedAt],
      );
      const page = await db.get('SELECT * FROM crawled_pages WHERE url = ?', [`${i}`]);
      expect(page.raw_html).toBe(text);
      expect(new Date(page.crawled_at).getTime()).toBe(record.fetchedAt);
    }
  }

  test('gives back the exact bytes, and gives SQL readable text', async () => {
    const { db, blobs, writer } = await open();
    const { locations, files } = await writer.append(PAGES.map(([record]) => record));
    await expectPages(db, blobs, locations);
    expect(await collect(blobs.list())).toMatchObject(files);
  });

  test("decodes a folder's records, keeps their WARC fields, and copies them back", async () => {
    const { db, blobs, writer } = await open();
    const folder = openFolderBlobs(tempFolder());
    const folderWriter = folder.openWriter('w0');
    const original = (await folderWriter.append(PAGES.map(([record]) => record))).locations;
    const { locations } = await writer.copy(folder, original);
    await expectPages(db, blobs, locations);
    const back = (await folderWriter.copy(blobs, locations)).locations;
    await folderWriter.close();
    const recordAt = async (location) => gunzipSync(await buffer(await folder.readRecordBytes(location)));
    expect(await recordAt(back[0])).toEqual(await recordAt(original[0]));
    expect(String((await folder.read(back[1])).wire)).toBe('<p>coded');
  });

  test('keeps large bodies in parts, through a copy too', async () => {
    const { db, blobs, writer } = await open();
    const bodies = [randomBytes(9_000_000), Buffer.alloc(0), Buffer.alloc(2 ** 21, 0xe9)];
    const first = await writer.append([spool(bodies[0]), spool(bodies[1]), plainRecord(bodies[2])]);
    const second = await writer.copy(blobs, first.locations);
    for (const [i, location] of [...first.locations, ...second.locations].entries()) {
      expect(sha256(await buffer((await blobs.openBody(location)).body))).toBe(sha256(bodies[i % 3]));
    }
    expect(await db.get('SELECT max(length(bytes)) AS most FROM bodies')).toEqual({ most: 2 ** 20 });
    await db.run('DELETE FROM bodies WHERE part = 3');
    await expect(blobs.read(first.locations[0])).rejects.toMatchObject({ code: 'body-unreadable' });
    await expect(writer.copy(blobs, first.locations)).rejects.toMatchObject({ code: 'body-unreadable' });
  });

  test('starts another file after tens of megabytes', async () => {
    const { blobs, writer } = await open();
    const names = [];
    for (const megabytes of [1, 32, 1]) {
      names.push((await writer.append([typed(Buffer.alloc(megabytes << 20), 'video/mp4')])).files[0].name);
    }
    expect(names[1]).toBe(names[0]);
    expect((await collect(blobs.list())).map(({ name }) => name)).toEqual([names[0], names[2]]);
  });

  test('a failed append leaves nothing, and can be tried again', async () => {
    const { blobs, writer } = await open();
    const first = await writer.append([plainRecord('kept')]);
    const records = [plainRecord('retried'), spool(Buffer.alloc(10_000_000))];
    records[1].body.size += 1;
    await expect(writer.append(records)).rejects.toMatchObject({ code: 'body-unreadable' });
    expect(await collect(blobs.list())).toMatchObject(first.files);
    records[1].body.size -= 1;
    const second = await writer.append(records);
    expect(String((await blobs.read(second.locations[0])).wire)).toBe('retried');
    expect(await collect(blobs.list())).toMatchObject([...first.files, ...second.files]);
  });

  test('truncates and removes files, and refuses wrong locations', async () => {
    const { blobs, writer } = await open();
    const [a, b] = await Promise.all(['a', 'b'].map((text) => writer.append([plainRecord(text)])));
    await blobs.truncate(a.files[0].name, a.files[0].length);
    expect(await collect(blobs.list())).toMatchObject(a.files);
    for (const location of [b.locations[0], { ...a.locations[0], length: 1 }]) {
      await expect(blobs.read(location)).rejects.toMatchObject({ code: 'body-unreadable' });
    }
    await blobs.remove(a.files[0].name);
    expect(await collect(blobs.list())).toEqual([]);
    await writer.close();
    await expect(writer.append([plainRecord('late')])).rejects.toMatchObject({ code: 'closed' });
  });
}

describe('blobs in SQLite', () => suite(() => openSqlite(tempFolder(), systemClock)));

describeWith(['postgres'], 'blobs in PostgreSQL', (servers) =>
  suite(() => openPostgres(servers.postgres.url, { schema: randomUUID(), create: true })),
);

describeOnCitus('blobs in the database on Citus', (cluster) =>
  suite(() => openPostgres(cluster.url, { schema: randomUUID(), create: true })),
);
