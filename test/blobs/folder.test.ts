import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { open as openFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openFolderBlobs } from '../../src/blobs/drivers/folder.ts';
import { folderError } from '../../src/blobs/errors.ts';
import { codedRecord, collect, plainRecord, tempFolder } from './records.ts';

function open(options = {}, folder = join(tempFolder(), 'blobs')) {
  const blobs = openFolderBlobs(folder, options);
  const writer = blobs.openWriter('w');
  onTestFinished(writer.close);
  return { folder, blobs, writer };
}

test('only a write makes the folder', async () => {
  const { folder, blobs, writer } = open();
  await collect(blobs.list());
  await blobs.remove('w-1.warc.gz');
  await writer.close();
  expect(existsSync(folder)).toBe(false);
});

test('files rotate by size', async () => {
  const { blobs, writer } = open({ rotateBytes: 15_000 });
  const lengths = new Map();
  for (let i = 0; i < 5; i++) {
    const { files } = await writer.append([codedRecord(randomBytes(10_000))]);
    lengths.set(files[0].name, files[0].length);
  }
  expect(lengths.size).toBe(3);
  expect(new Map((await collect(blobs.list())).map(({ name, length }) => [name, length]))).toEqual(lengths);
});

test('an uncommitted tail is truncated', async () => {
  const { folder, blobs, writer } = open();
  const { files } = await writer.append([plainRecord('a')]);
  const path = join(folder, files[0].name);
  const whole = readFileSync(path);
  appendFileSync(path, whole.subarray(0, 40));
  await blobs.truncate(files[0].name, files[0].length);
  expect(readFileSync(path)).toEqual(whole);
});

test('a flipped bit in a body is noticed', async () => {
  const { folder, blobs, writer } = open();
  const [location] = (await writer.append([codedRecord(randomBytes(300_000))])).locations;
  const bytes = readFileSync(join(folder, location.file));
  bytes[250_000] ^= 1;
  writeFileSync(join(folder, location.file), bytes);
  await expect(blobs.read(location)).rejects.toMatchObject({ code: 'body-unreadable' });
  const streamed = blobs.openBody(location).then(({ body }) => buffer(body));
  await expect(streamed).rejects.toMatchObject({ code: 'body-unreadable' });
});

test('a write to a file that was removed meanwhile is not reported as durable', async () => {
  const { folder, blobs, writer } = open();
  await writer.append([plainRecord('a')]);
  rmSync(folder, { recursive: true });
  await expect(writer.append([plainRecord('b')])).rejects.toMatchObject({ code: 'store-unavailable' });
  const { locations } = await writer.append([plainRecord('b')]);
  expect(String((await blobs.read(locations[0])).wire)).toBe('b');
});

test('a file in place of the folder is unusable', async () => {
  const path = join(tempFolder(), 'file');
  writeFileSync(path, '');
  await expect(open({}, path).writer.append([plainRecord('a')])).rejects.toMatchObject({ code: 'store-unusable' });
});

test.each([
  ['ENOSPC', 'storage-full'],
  ['EDQUOT', 'storage-full'],
  ['EROFS', 'store-unusable'],
  ['EACCES', 'store-unusable'],
  ['EMFILE', 'store-unavailable'],
  ['EIO', 'store-unavailable'],
])('%s is %s', (code, expected) => {
  expect(folderError(Object.assign(new Error(code), { code }), '/blobs').code).toBe(expected);
});

/** Lowers one of this test process's soft limits while `work` runs. */
async function withLimit(name, value, work) {
  const prlimit = (...args) => String(execFileSync('prlimit', ['--pid', String(process.pid), ...args])).trim();
  const before = prlimit(`--${name}`, '--output=SOFT', '--noheadings');
  prlimit(`--${name}=${value}:`);
  try {
    await work();
  } finally {
    prlimit(`--${name}=${before}:`);
  }
}

test.runIf(process.platform === 'linux')('a write that runs out of room half-way is taken back', async () => {
  const { blobs, writer } = open();
  const first = await writer.append([plainRecord('kept')]);
  const record = codedRecord(randomBytes(3_000_000));
  await withLimit('fsize', 2_000_000, async () => {
    await expect(writer.append([record])).rejects.toMatchObject({ code: 'storage-full' });
    await expect(writer.append([record])).rejects.toMatchObject({ code: 'storage-full' });
  });
  expect(await collect(blobs.list())).toMatchObject(first.files);
  const { locations } = await writer.append([record]);
  expect((await blobs.read(locations[0])).wire.equals(record.body.bytes)).toBe(true);
});

test.each([
  ['a folder', 'sync', 'EINVAL', null],
  ['a folder', 'sync', 'ENOTSUP', null],
  ['a folder', 'sync', 'EIO', 'store-unavailable'],
  ['a file', 'datasync', 'EINVAL', 'store-unusable'],
])('when syncing %s (%s) gives %s, an append fails with %s', async (_what, call, code, expected) => {
  const handle = await openFile(import.meta.filename);
  await handle.close();
  const spy = vi.spyOn(Object.getPrototypeOf(handle), call).mockRejectedValue(Object.assign(new Error(code), { code }));
  onTestFinished(() => spy.mockRestore());
  const error = await open()
    .writer.append([plainRecord('a')])
    .then(
      () => null,
      (thrown) => thrown.code,
    );
  expect(spy).toHaveBeenCalled();
  expect(error).toBe(expected);
});
