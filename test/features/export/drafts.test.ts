import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { buildInFolder } from '../../../src/features/backup/build-in-folder.ts';
import { newStore, temporaryFolder } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';

const built = (path) => JSON.stringify(new URL(`../../../dist/${path}`, import.meta.url).href);
const crawled = async () => newStore().crawl((await startSite({ '/': page('home') })).url('/'));

/** Starts a process that stops in the middle of its work, at `await halt()`. Resolves to what kills it. */
async function halted(code) {
  const halt = 'const halt = () => new Promise(() => { setInterval(() => {}, 1000); console.log("halted"); });';
  const child = spawn(process.execPath, ['--input-type=module', '--eval', halt + code]);
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return () => child.kill('SIGKILL') && once(child, 'exit');
}

test.each(['jsonl', 'markdown'])('a %s export clears the draft of a dead one, not of a living one', async (format) => {
  const [crawl, folder] = [await crawled(), temporaryFolder()];
  const inside = format === 'markdown' ? join(folder, 'site') : folder;
  const options = { format, out: format === 'markdown' ? folder : join(folder, 'pages.jsonl') };
  const drafts = () => readdirSync(inside).filter((name) => name.endsWith('.tmp'));
  const kill = await halted(`import { openFile } from ${built('features/export/destination.js')};
    globalThis.sink = await openFile(${JSON.stringify(join(inside, 'other'))});
    await halt();`);
  await crawl.export(options);
  expect(drafts()).toHaveLength(1);
  await kill();
  await crawl.export(options);
  expect(drafts()).toEqual([]);
});

test("a draft whose process cannot be seen goes after a day, and a user's file never", async () => {
  const folder = temporaryFolder();
  const gone = ['.treadlight-00000000-1-5-0123456789abcdef.tmp', '.treadlight-0123456789abcdef.tmp'];
  const [foreign, recent] = ['.treadlight-notes.tmp', '.treadlight-00000000-1-5-fedcba9876543210.tmp'];
  for (const name of [...gone, foreign, recent]) writeFileSync(join(folder, name), '');
  for (const name of [...gone, foreign]) utimesSync(join(folder, name), 0, Date.now() / 1000 - 25 * 3600);
  await (await crawled()).export({ out: join(folder, 'pages.csv') });
  expect(readdirSync(folder).sort()).toEqual([recent, foreign, 'pages.csv']);
});

test('a backup is refused beside a living one, and clears the draft of a dead one', async () => {
  const [crawl, folder] = [await crawled(), temporaryFolder()];
  const kill = await halted(`import { buildInFolder } from ${built('features/backup/build-in-folder.js')};
    await buildInFolder(${JSON.stringify(folder)}, 'crawl.db', halt);`);
  await expect(crawl.backup(folder)).rejects.toThrow(/Another backup is being written/);
  expect(readdirSync(folder)).toHaveLength(1);
  await kill();
  await crawl.backup(folder);
  expect(readdirSync(folder).sort()).toEqual(['crawl.db', 'warc']);
});

test('of backups that start together, one ends whole and the others are refused', async () => {
  const folder = temporaryFolder();
  const build = (name) => async (draft) => {
    mkdirSync(join(draft, 'warc'));
    for (const file of ['warc/body', 'crawl.db']) writeFileSync(join(draft, file), name);
    return name;
  };
  const results = await Promise.allSettled([...'abc'].map((name) => buildInFolder(folder, 'crawl.db', build(name))));
  const winners = results.flatMap(({ value }) => value ?? []);
  expect(results.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['invalid-usage', 'invalid-usage']);
  for (const file of ['warc/body', 'crawl.db']) expect([readFileSync(join(folder, file), 'utf8')]).toEqual(winners);
  expect(readdirSync(folder).sort()).toEqual(['crawl.db', 'warc']);
});

test('an ending that promises another format needs --format', async () => {
  const [crawl, folder] = [await crawled(), temporaryFolder()];
  for (const name of ['x.XLSX', 'x.Zip', 'x.html']) {
    await expect(crawl.export({ out: join(folder, name) })).rejects.toMatchObject({
      code: 'invalid-usage',
      message: expect.stringContaining('--format'),
    });
  }
  expect(readdirSync(folder)).toEqual([]);
  expect(await crawl.export({ out: join(folder, 'x.xml'), format: 'csv' })).toMatchObject({ format: 'csv' });
  for (const name of ['x.txt', 'x.json', 'x.html.jsonl', 'zip']) {
    expect(await crawl.export({ out: join(folder, name) })).toMatchObject({ format: 'jsonl', records: 1 });
  }
});
