import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { progressLine } from '../../src/features/crawl/commands/progress.ts';
import { QUICK, serve, shell } from '../support/shell.ts';

const links = (...paths) => paths.map((path) => `<a href="${path}">${path}</a>`).join('');

test('a crawl, its summary, its reports, and a second run', async () => {
  const { run, json, cwd } = shell();
  const pages = {
    '/robots.txt': 'User-agent: *\nDisallow: /private',
    '/': links('/private', '/broken', '/app'),
    '/app': '<div id="root"></div><script src="/app.js"></script>',
    '/broken': 500,
  };
  const origin = await serve(pages);
  const first = await run(['crawl', origin, ...QUICK, '--no-sitemaps']);
  expect(first.code).toBe(0);
  for (const line of [
    /stored +2/,
    /skipped +1 +robots 1/,
    /dead +1 +status 1/,
    /need JavaScript/,
    /treadlight export/,
  ]) {
    expect(first.stdout).toMatch(line);
  }
  expect((await run(['crawl'])).stdout).toMatch(/already finished.*treadlight recrawl/);
  expect((await run(['why', `${origin}/private`])).stdout).toContain('Disallow: /private');
  expect(await json(['why', 'http://elsewhere.invalid/'])).toMatchObject({ outcome: null, reason: 'scope' });
  expect((await json(['why', `${origin}/broken`])).attempts).toHaveLength(3);
  expect((await run(['dead', 'list'])).stdout).toContain(`${origin}/broken  status 500`);

  pages['/broken'] = 'Mended.';
  expect(await json(['dead', 'retry'])).toEqual({ queued: 1 });
  expect(await json(['work', '--until-done'])).toMatchObject({
    ended: 'done',
    fetched: 1,
    outcomes: { stored: 3, dead: 0 },
  });
  expect((await run(['status'])).stdout).toMatch(/^4 URLs in .*, 3 with content/);
  expect((await run(['verify'])).code).toBe(0);
  for (const name of readdirSync(cwd, { recursive: true })) if (name.endsWith('.warc.gz')) rmSync(join(cwd, name));
  expect(await run(['verify'])).toMatchObject({ code: 1, stdout: expect.stringContaining('3 missing or damaged') });
});

test('the exit code is 3 only when no seed could be fetched, and the cause is given', async () => {
  const { run } = shell();
  const origin = await serve({
    '/': 'Home.',
    '/moved': (response) => response.writeHead(301, { location: '/absent' }).end(),
  });
  const refused = await run(['crawl', origin]);
  expect(refused).toMatchObject({ code: 3, stderr: expect.stringContaining('--allow-net') });
  expect(refused.stdout).not.toContain('finished');
  expect((await run(['crawl', origin, `${origin}/absent`, ...QUICK])).code).toBe(0);
  const moved = await run(['crawl', `${origin}/moved`]);
  expect(moved).toMatchObject({ code: 3, stderr: expect.stringContaining('/absent: failed (status 404)') });
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 0],
])('%s stops a worker, with its summary and %i', async (signal, code) => {
  const { run, start } = shell();
  const origin = await serve({
    '/': links('/next'),
    '/next': (response) => {
      crawl.child.kill(signal);
      crawl.child.stderr.once('data', () => response.end('Next.'));
    },
  });
  await run(['seed', origin, ...QUICK]);
  const crawl = start(['work']);
  expect(await crawl.done).toMatchObject({ code, stdout: expect.stringMatching(/^Stopped/) });
});

test("a page's control characters reach a pipe exactly, and a terminal as escapes", async () => {
  const { run, start } = shell();
  const page = '<title>a\u009b2J\u202eb</title><p>\u001b]0;owned\u0007</p>';
  const origin = await serve({ '/': page });
  const crawl = await run(['crawl', origin, ...QUICK], { terminal: true });
  expect(crawl.stderr).toMatch(/\r.\[K\d+ done, \d+ queued/);
  expect((await run(['show', origin])).bytes).toEqual(Buffer.from(page));
  for (const args of [
    ['show', origin],
    ['why', origin],
    ['export', '--with', 'html'],
    ['export', '--format', 'csv'],
  ]) {
    const { stdout } = await run(args, { terminal: true });
    expect(stdout).toContain('\\u202e');
    expect(stdout).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
  }
  for (const args of [['show', origin], ['export'], ['status']]) {
    const { child, done } = start(args);
    child.stdout.destroy();
    expect(await done).toMatchObject({ code: 0, stderr: '' });
  }
});

test('the demo crawls its own web into a store of its own, and its next steps work', async () => {
  const { run, json } = shell();
  const env = { npm_lifecycle_event: 'start', npm_package_name: 'treadlight' };
  const { code, stdout } = await run(['demo'], { env });
  expect(code).toBe(0);
  const steps = [...stdout.matchAll(/^ {2}npm start -- (.*?) +#/gm)].map(([, line]) => line.split(' '));
  expect(steps).toHaveLength(5);
  for (const step of steps) expect(await run(step)).toMatchObject({ code: 0, stdout: expect.stringMatching(/\S/) });
  const { outcomes, reasons } = await json(steps[0]);
  expect(outcomes).toMatchObject({ stored: 9, duplicate: 1, redirect: 1, failed: 1, dead: 1, queued: 0 });
  expect(reasons.skipped).toMatchObject({ robots: 1, scope: 1 });
  expect((await run(['demo', '--store', steps[0].at(-1)])).code).toBe(2);
});

test('the progress line', () => {
  const progress = { done: 1200, queued: 3000, deferred: 0, errors: 1, paused: false };
  expect(progressLine(progress, 40)).toBe('1,200 done, 3,000 queued, 40 pages/s, 1 error, 1m 15s left');
  expect(progressLine({ ...progress, paused: true }, 0)).toBe('paused, 1,200 done, 3,000 queued, 0.0 pages/s, 1 error');
});
