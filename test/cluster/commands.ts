import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export const until = (check, timeout = 50_000) => vi.waitUntil(check, { timeout, interval: 50 });

/** Starts the built command line. It does not outlive the test. */
export function start(args, env = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const done = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]).then(
    ([[code], stdout, stderr]) => ({ code, stdout, stderr }),
  );
  onTestFinished(() => {
    child.kill('SIGKILL');
  });
  return { child, done };
}

/** Runs a command that must succeed, and gives its output. */
export async function succeed(args, env = {}) {
  const { code, stdout, stderr } = await start(args, env).done;
  expect(code, `${args[0]}: ${stdout}${stderr}`).toBe(0);
  return stdout;
}

export const seedFlags = (sites, delayMs) => [
  ...sites.seeds,
  ...['--allow-net', 'loopback', '--delay', `${delayMs}ms`, '--contact', 'test@example.com'],
];

/** The store holds every page of the sites once, and `verify` finds nothing wrong. */
export async function expectWhole(store, sites, env = {}) {
  const lines = (await succeed(['export', ...store], env)).trim().split('\n');
  const records = lines.map((line) => JSON.parse(line));
  expect(Object.fromEntries(records.map(({ url, contentHash }) => [url, contentHash]))).toEqual(sites.expected());
  expect(records.filter(({ outcome }) => outcome !== 'stored')).toEqual([]);
  expect(records).toHaveLength(Object.keys(sites.expected()).length);
  await succeed(['verify', ...store], env);
}
