import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { DuckDBInstance } from '@duckdb/node-api';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { recordColumns } from '../../../src/features/export/columns.ts';
import { destinationOf } from '../../../src/features/export/output.ts';
import { writeRecords } from '../../../src/features/export/records.ts';
import { temporaryFolder } from './folder.ts';

const columns = recordColumns(['text', 'links'], ['price']);
const to = (out, options) => destinationOf({}, { out, ...options });
const as = (format) => ({ format, columns });
const record = (n, more = {}) => ({
  url: `https://a.test/${n}`,
  depth: n,
  seed: n === 0,
  fetchedAt: '2026-01-02T03:04:05.678Z',
  contentHash: createHash('sha256').update(`${n}`).digest('hex'),
  ...more,
});
async function* records(count, more = {}) {
  for (let n = 0; n < count; n++) yield record(n, more);
}

async function duck(sql, path) {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  const rows = (await connection.runAndReadAll(sql, [path])).getRowObjectsJS();
  connection.closeSync();
  instance.closeSync();
  return rows;
}

test('JSON Lines holds each record on one line', async () => {
  const path = join(temporaryFolder(), 'new', 'a.jsonl');
  const page = record(0, { title: 'a\n\u2028\u009b' });
  await writeRecords([page], as('jsonl'), to(path));
  expect(readFileSync(path, 'utf8')).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual(page);
});

test('CSV keeps text as text', async () => {
  const path = join(temporaryFolder(), 'a.csv');
  const [formulas, plain] = [
    ['=1+1', ' @SUM(A1)', '-1+2', '+A1', '\tx'],
    ['a,"b"\r\nc', '-1.5', '', '日本'],
  ];
  const pages = [...formulas, ...plain].map((title) => record(1, { title, links: ['x'], fields: { price: '9' } }));
  await writeRecords(pages, as('csv'), to(path));
  const rows = parse(readFileSync(path), { columns: true, record_delimiter: '\r\n' });
  expect(rows.map((row) => row.title)).toEqual([...formulas.map((text) => `'${text}`), ...plain]);
  expect(rows[0]).toMatchObject({ depth: '1', seed: 'false', status: '', links: '["x"]', 'fields.price': '9' });
});

describe('Parquet in DuckDB', { timeout: 30_000 }, () => {
  test('reads back whole, with types', async () => {
    const path = join(temporaryFolder(), 'a.parquet');
    const more = { title: '日本 😀', size: 2 ** 33, data: { a: [1, null] }, fields: { price: '9' } };
    await writeRecords([record(0, more), record(1)], as('parquet'), to(path));
    const empty = Object.fromEntries(recordColumns(['text', 'links']).map(({ name }) => [name, null]));
    const fetchedAt = new Date('2026-01-02T03:04:05.678Z');
    expect(await duck('FROM read_parquet($1)', path)).toEqual([
      { ...empty, ...record(0, more), depth: 0n, size: 2n ** 33n, data: '{"a":[1,null]}', fetchedAt },
      { ...empty, ...record(1), depth: 1n, fetchedAt, fields: { price: null } },
    ]);
  });

  test('large records make more row groups', async () => {
    const path = join(temporaryFolder(), 'a.parquet');
    await writeRecords(records(20, { text: 'x'.repeat(1e6) }), as('parquet'), to(path));
    expect(await duck('SELECT num_row_groups AS n FROM parquet_file_metadata($1)', path)).toEqual([{ n: 4n }]);
    expect(await duck('SELECT sum(length(text)) AS n FROM read_parquet($1)', path)).toEqual([{ n: 20_000_000n }]);
  });

  test('an empty export has its columns', async () => {
    const path = join(temporaryFolder(), 'a.parquet');
    await writeRecords([], as('parquet'), to(path));
    expect(await duck('SELECT count(url) AS n, max(fields.price) AS price FROM read_parquet($1)', path)).toEqual([
      { n: 0n, price: null },
    ]);
  });
});

describe('destinations', { timeout: 30_000 }, () => {
  const readers = {
    jsonl: (path) =>
      readFileSync(path, 'utf8')
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    csv: (path) => parse(readFileSync(path), { columns: true }),
    parquet: (path) => duck('SELECT url FROM read_parquet($1)', path),
  };
  test.each(Object.keys(readers))('%s parts are whole files within the size', async (format) => {
    const folder = temporaryFolder();
    const { files: parts } = await writeRecords(
      records(1000),
      as(format),
      to(join(folder, `a.${format}`), { splitSize: 40_000 }),
    );
    expect(parts[1]).toBe(join(folder, `a-00002.${format}`));
    const urls = [];
    for (const part of parts) {
      expect(statSync(part).size).toBeLessThanOrEqual(40_000);
      urls.push(...(await readers[format](part)).map((row) => row.url));
    }
    expect(urls).toEqual(Array.from({ length: 1000 }, (_, n) => record(n).url));
  });

  test('an injected opener gets each part, and a record larger than a part gets its own', async () => {
    const committed = [];
    const open = async (name) => ({
      write: async () => {},
      commit: async () => committed.push(name),
      abort: async () => {},
    });
    await writeRecords(records(2), as('jsonl'), { ...to('s3://b.c/pages', { splitSize: 1 }), open });
    expect(committed).toEqual(['s3://b.c/pages-00001', 's3://b.c/pages-00002']);
  });

  test('a failure leaves the earlier file alone', async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'a'), 'earlier');
    async function* failing() {
      yield* records(2000);
      throw Object.assign(new Error('store lost'), { code: 'EPIPE' });
    }
    await expect(writeRecords(failing(), as('jsonl'), to(join(folder, 'a')))).rejects.toThrow('store lost');
    expect(readdirSync(folder)).toEqual(['a']);
    expect(readFileSync(join(folder, 'a'), 'utf8')).toBe('earlier');
  });

  test('a link is written through, and an impossible path is named', async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'a'), '');
    symlinkSync('a', join(folder, 'link'));
    await writeRecords(records(1), as('jsonl'), to(join(folder, 'link')));
    expect(lstatSync(join(folder, 'link')).isSymbolicLink()).toBe(true);
    expect(readFileSync(join(folder, 'a'), 'utf8')).toContain('a.test');
    for (const path of [folder, join(folder, 'a', 'b')]) {
      await expect(writeRecords([], as('csv'), to(path))).rejects.toMatchObject({ code: 'invalid-file' });
    }
  });

  test('a closed pipe ends an endless export quietly', async () => {
    const reader = spawn('head', ['-c', '1'], { stdio: ['pipe', 'ignore', 'ignore'] });
    expect(await writeRecords(records(Number.POSITIVE_INFINITY), as('jsonl'), to(reader.stdin))).toMatchObject({
      cutShort: true,
    });
  });

  test('a stalled reader stalls the source', async () => {
    const stalled = new Writable({ write: () => setImmediate(() => stalled.destroy()) });
    const written = await writeRecords(records(100_000), as('jsonl'), to(stalled));
    expect(written.records).toBeLessThan(1000);
  });
});
