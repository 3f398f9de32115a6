import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BoundedProcess } from '../../src/core/child-process/bounded-process.ts';
import { systemClock } from '../../src/core/clock.ts';
import { temporaryFolder } from '../support/crawl.ts';

const ENTRY = new URL('./bounded-jobs.mjs', import.meta.url);
const LIMITS = { timeLimitMs: 50_000 };
const PATIENTLY = { timeout: 40_000, interval: 20 };

function bounded() {
  const child = new BoundedProcess(ENTRY, 300);
  onTestFinished(() => child.close());
  return child;
}

const isRunning = (pid) => /^[^Z]/.test(String(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout).trim());
const pidsIn = (path) => vi.waitFor(() => JSON.parse(readFileSync(path, 'utf8')), PATIENTLY);
const expectGone = (pids) => expect.poll(() => pids.filter(isRunning), PATIENTLY).toEqual([]);

test('jobs share one process, also after one has thrown', async () => {
  const child = bounded();
  const [first, refused, last] = await Promise.allSettled(
    ['pid', 'refuse', 'pid'].map((job) => child.run([job], LIMITS)),
  );
  expect(refused.reason).toMatchObject({ name: 'TreadlightError', code: 'storage-full', message: 'No room.' });
  expect(last.value).toBe(first.value);
  expect(isRunning(first.value)).toBe(true);
  await child.close();
  expect(isRunning(first.value)).toBe(false);
});

test('a job that swells or crashes costs only itself', async () => {
  const child = bounded();
  const [swollen, crashed, next] = await Promise.allSettled(
    ['swell', 'crash', 'pid'].map((job) => child.run([job], LIMITS)),
  );
  expect(swollen.reason).toMatchObject({ name: 'LimitError', limit: 'memory' });
  expect(crashed.reason.message).toMatch(/died \(SIGKILL\)/);
  expect(next.status).toBe('fulfilled');
});

test.each([
  ['expire', { limit: 'time' }],
  ['abort', { name: 'AbortError' }],
])('a job that hangs is ended, with what it started: %s', async (how, error) => {
  const path = join(temporaryFolder(), 'pids');
  const stop = new AbortController();
  const ways = { abort: () => stop.abort() };
  const after = (_, expire) => {
    ways.expire = expire;
    return () => {};
  };
  const job = bounded().run(['hang', path], { ...LIMITS, signal: stop.signal, clock: { ...systemClock, after } });
  const pids = await pidsIn(path);
  ways[how]();
  await expect(job).rejects.toMatchObject(error);
  await expectGone(pids);
});

function parentOf(job) {
  const script = `import { BoundedProcess } from '${new URL('../../dist/core/child-process/bounded-process.js', import.meta.url)}';
    console.log(await new BoundedProcess(new URL('${ENTRY}'), 300).run(${JSON.stringify(job)}, { timeLimitMs: 50000 }));`;
  const parent = spawn(process.execPath, ['--input-type=module', '-e', script]);
  onTestFinished(() => void parent.kill('SIGKILL'));
  return parent;
}

test('a busy child does not outlive a parent that is killed', async () => {
  const path = join(temporaryFolder(), 'pids');
  const parent = parentOf(['hang', path]);
  const pids = await pidsIn(path);
  parent.kill('SIGKILL');
  await expectGone(pids);
});

test('an idle child ends with its parent', async () => {
  const parent = parentOf(['pid']);
  const pid = Number((await parent.stdout.toArray()).join(''));
  expect(pid).toBeGreaterThan(0);
  await expectGone([parent.pid, pid]);
});
