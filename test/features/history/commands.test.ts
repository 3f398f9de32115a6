import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test, vi } from 'vitest';
import { collect, describeOnBothStores, newStore } from '../../support/crawl.ts';
import { shell } from '../../support/shell.ts';
import { page, prose, startSite } from '../../support/site.ts';
import { applied, changingSite, contextOf, edition, exported, sha256 } from './changing-site.ts';

const wholeLines = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

describeOnBothStores('under kill -9', (newStore) => {
  test('a consumer of three writers gets exactly the changes, and ends equal to export', async () => {
    const [store, { start, run }] = [newStore(), shell()];
    const pages = [1, 2, 3, 4, 5, 6].map((host) => edition(`first ${host}`, 20));
    const sites = await Promise.all(pages.map((each, i) => startSite(each, { host: i + 1 })));
    const writers = await Promise.all([1, 2, 3].map(() => store.open({ concurrency: 2, delay: '20ms' })));
    await writers[0].seed(sites.flatMap((site, i) => Object.keys(pages[i]).map(site.url)));
    await Promise.all(writers.map((writer) => writer.work()));
    pages.forEach((each, i) => {
      Object.assign(each, edition(`second ${i}`, 10), { '/18': 410, '/19': 410 });
    });

    const feed = ['feed', '--consumer', 'index', ...store.flags];
    const follower = start([...feed, '--follow']);
    let printed = '';
    follower.child.stdout.on('data', (chunk) => {
      printed += chunk;
      if (printed.includes('"changed"')) follower.child.kill('SIGKILL');
    });
    await once(follower.child.stdout, 'data');
    await writers[0].recrawl();
    await Promise.all(writers.map((writer) => writer.work()));
    const changes = [...wholeLines((await follower.done).stdout), ...wholeLines((await run(feed)).stdout)];

    expect(applied(changes)).toEqual(await exported(writers[0]));
    const distinct = [...new Map(changes.map((change) => [change.cursor, change.change])).values()];
    const count = (kind) => distinct.filter((each) => each === kind).length;
    expect(['added', 'changed', 'removed'].map(count)).toEqual([120, 60, 12]);
  });

  test('archiving that is run again keeps every version, and leaves nothing behind', async () => {
    const [store, { start, json }] = [newStore(), shell()];
    const to = join(store.folder, 'cold');
    const { crawl, change } = await changingSite(store, edition('first', 40));
    await change(edition('second', 30));
    await change(edition('third', 20));
    const command = ['archive', '--older-than', '0', '--to', to, ...store.flags];
    const db = await contextOf(store).database();
    const killWhen = async (isTime) => {
      const { child, done } = start([...command, '--grace', '1m']);
      await vi.waitFor(isTime, { timeout: 30_000, interval: 1 });
      child.kill('SIGKILL');
      await done;
      expect(await crawl.verify()).toMatchObject({ ok: true, checked: 90 });
    };
    await killWhen(() => expect(readdirSync(to)).not.toEqual([]));
    await killWhen(async () => expect(await db.get('SELECT 1 FROM files WHERE tier IS NOT NULL')).toBeDefined());
    await json([...command, '--grace', '0']);

    let archived = 0;
    for (const { url } of await collect(crawl.records())) {
      for (const { version, contentHash, current, archivedIn } of await crawl.history(url)) {
        expect(sha256(await (await crawl.pageAt(url, version)).body())).toBe(contentHash);
        expect(archivedIn).toBe(current ? null : to);
        if (!current) archived++;
      }
    }
    expect(archived).toBe(50);
    expect(await crawl.verify()).toMatchObject({ ok: true, unreferenced: 0 });
    expect(await db.all('SELECT id FROM archive_runs')).toEqual([]);
  });
});

test('feed acknowledges nothing that a closed pipe did not take', async () => {
  const [store, { start, run }] = [newStore(), shell()];
  const long = (i) => [`/${i}`, `<p>${prose(i, 8000)}`];
  await changingSite(store, Object.fromEntries(Array.from({ length: 20 }, (_, i) => long(i))));
  const feed = ['feed', '--consumer', 'index', '--with', 'html', ...store.flags];
  const { child, done } = start(feed);
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await done).toMatchObject({ code: 0, stderr: '' });
  expect(wholeLines((await run(feed)).stdout).length).toBeGreaterThanOrEqual(18);
  expect((await run(feed)).stdout).toBe('');
});

test.runIf(process.platform === 'linux')('feed waits for a slow reader, which may die with lines unread', async () => {
  const store = newStore();
  const { crawl } = await changingSite(store, edition('first', 5));
  const main = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
  const feed = [process.execPath, main, 'feed', '--consumer', 'index', ...store.flags];
  await promisify(execFile)('sh', ['-c', '"$@" | (read line; sleep 0.6)', 'sh', ...feed]);
  expect(await collect(crawl.feed({ consumer: 'index' }))).toHaveLength(5);
});

test('history, show --at and diff print versions', async () => {
  const [store, { run }] = [newStore(), shell()];
  const { site, change } = await changingSite(store, { '/': page('first') });
  await change({ '/': page('second') });
  const printed = async (command, ...rest) => (await run([command, site.url(), ...rest, ...store.flags])).stdout;
  expect(await printed('history')).toMatch(/1 .* superseded .* first\n.*2 .* current .* second\n$/);
  expect(await printed('show', '--at', '1')).toBe(page('first'));
  expect(await printed('diff')).toContain(`\n+${prose('second')}\n`);
});
