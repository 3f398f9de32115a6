import { readdirSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { CommitBuffer } from '../../../src/engine/commit/commit-buffer.ts';
import { Committer } from '../../../src/engine/commit/committer.ts';
import { Lease } from '../../../src/engine/worker/lease.ts';
import { newStore, outcomesOf, temporaryFolder } from '../../support/crawl.ts';
import { startSite } from '../../support/site.ts';
import { file, pageWith, png } from './fixtures.ts';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** Once a download waits in the buffer, commits stop, and the next heartbeat ends as `heartbeat` does. */
function interruptBeforeCommit(heartbeat) {
  const { finish } = CommitBuffer.prototype;
  const finishing = vi.spyOn(CommitBuffer.prototype, 'finish').mockImplementation(function (result) {
    finish.call(this, result);
    if (result.queued.kind !== 'media') return;
    finishing.mockRestore();
    const dueAt = vi.spyOn(Committer.prototype, 'dueAt').mockReturnValue(Number.POSITIVE_INFINITY);
    vi.spyOn(Lease.prototype, 'renewBy').mockImplementationOnce(() => heartbeat().finally(() => dueAt.mockRestore()));
  });
}

test.each([
  ['finds the worker revoked', async () => false, undefined],
  ['fails', () => Promise.reject(new Error('broken heartbeat')), 'broken heartbeat'],
])('no spool file stays when a heartbeat %s before the commit', async (_, heartbeat, failure) => {
  const site = await startSite({ '/': pageWith('home', '<img src="/a.png">'), '/a.png': file(await png('red')) });
  const crawl = await newStore().open({ media: 'images', role: 'crawl' });
  const scratch = temporaryFolder();
  vi.stubEnv('TMPDIR', scratch);
  await crawl.seed([site.url()]);
  interruptBeforeCommit(heartbeat);
  expect((await crawl.work().catch((error) => error)).message).toBe(failure);
  expect(readdirSync(scratch)).toEqual([]);

  await crawl.work();
  expect(site.paths()).toEqual(['/', '/a.png', '/a.png']);
  expect((await outcomesOf(crawl, site))['/']).toBe('stored');
});
