import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QUICK, shell } from '../support/shell.ts';
import { page, startSite } from '../support/site.ts';
import { PATIENTLY, send, TOKEN } from './served.ts';

async function addressOf({ child }) {
  let said = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (said += chunk));
  await expect.poll(() => said, PATIENTLY).toMatch(/ at http/);
  return / at (http:\S+)/.exec(said)[1];
}

test('crawl --serve takes work while it runs, counts that of its workers, and never keeps or prints its token', async () => {
  const site = await startSite({ '/': page('home') });
  const { start, cwd } = shell();
  const running = start(['crawl', '--serve', '--port', '0', '--workers', '2', ...QUICK], {
    env: { TREADLIGHT_TOKEN: TOKEN },
  });
  const url = await addressOf(running);
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  expect((await send(`${url}v1/status`)).status).toBe(401);
  expect((await send(url)).body).toContain('<title>Treadlight');
  const body = JSON.stringify({ url: site.url(), seed: true });
  expect((await send(`${url}readyz`)).status).toBe(200);
  expect((await send(`${url}v1/fetch`, { method: 'POST', headers, body })).status).toBe(200);
  await expect.poll(async () => (await send(`${url}v1/status`, { headers })).body.withContent, PATIENTLY).toBe(1);
  const metrics = async () => (await send(`${url}metrics`, { headers })).body;
  await expect.poll(metrics, PATIENTLY).toContain('treadlight_fetches_total{outcome="stored"} 1\n');

  running.child.kill('SIGTERM');
  const { code, stdout, stderr } = await running.done;
  expect(code).toBe(0);
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const kept = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
  expect([stdout, stderr, ...kept].filter((text) => text.includes(TOKEN))).toEqual([]);
});

test('serve says where it is, and refuses wrong flags before it makes a store', async () => {
  const { start, run, cwd } = shell();
  expect(await run(['serve', '--bind', '0.0.0.0'])).toMatchObject({ code: 2, stderr: expect.stringMatching(/TOKEN/) });
  expect(await run(['serve', '--port', '70000'])).toMatchObject({ code: 2 });
  expect(await run(['crawl', 'http://site.invalid/', '--port', '1'])).toMatchObject({ code: 2 });
  expect(existsSync(join(cwd, 'crawl-data'))).toBe(false);

  const running = start(['serve', '--port', '0']);
  const url = new URL(await addressOf(running));
  expect(url.hostname).toBe('127.0.0.1');
  expect((await send(`${url}readyz`)).status).toBe(200);
  const second = await run(['serve', '--port', url.port]);
  expect([second.code, second.stderr]).toEqual([1, expect.stringMatching(/^treadlight: .*in use.*\n$/)]);
  running.child.kill('SIGTERM');
  expect((await running.done).code).toBe(0);
});
