import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { MAX_LINE_BYTES, readLines } from '../../src/parse/user-files/lines.ts';
import { inChunks, SAVED_FORMS } from './saved-forms.ts';

async function linesOf(source) {
  const lines = [];
  for await (const batch of readLines(source, 'list')) lines.push(...batch);
  return lines;
}

test.each(SAVED_FORMS)('%s gives the same lines, however it is cut into chunks', async (_, save) => {
  const lines = Array.from({ length: 400 }, (_, index) => (index % 7 === 3 ? '' : `café ${index}`));
  for (const size of [1, 7, 65_536]) {
    expect(await linesOf(inChunks(save(`${lines.join('\n')}\n`), size))).toEqual(lines);
  }
});

test('each line of a file that was pasted together keeps its own encoding', async () => {
  const bytes = Buffer.concat([Buffer.from('é\n'), Buffer.from([0x80, 0x92, 0x0a]), Buffer.from('\ufeff日本')]);
  expect(await linesOf(inChunks(bytes))).toEqual(['é', '€’', '日本']);
});

test('an endless line is cut, and the next is whole', async () => {
  const lines = await linesOf(inChunks(`${'a'.repeat(3 * MAX_LINE_BYTES)}\r\nb`));
  expect(lines.map((line) => line.length)).toEqual([MAX_LINE_BYTES, 1]);
});

test('gzip that is cut short is refused', async () => {
  await expect(linesOf(inChunks(gzipSync('a\n'.repeat(99)).subarray(0, 15)))).rejects.toMatchObject({
    code: 'invalid-file',
    message: expect.stringContaining('list is a damaged gzip file'),
  });
});

test('a failure of the source is passed on, and stopping early closes it', async () => {
  async function* failing() {
    yield gzipSync('a\n'.repeat(9999), { level: 0 }).subarray(0, 5000);
    throw new Error('connection lost');
  }
  await expect(linesOf(failing())).rejects.toThrow('connection lost');

  const source = Readable.from(inChunks('a\n'.repeat(99_999), 2000));
  for await (const _ of readLines(source, 'list')) break;
  expect(source.destroyed).toBe(true);
});
