import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const AS_TERMINAL = ['--import', 'data:text/javascript,process.stdout.isTTY = process.stderr.isTTY = true'];

export const QUICK = '--allow-net 127.0.0.1 --delay 0 --retry-delay 1ms --contact ops@example.com'.split(' ');

/** An empty working directory, and ways to run the built command in it. */
export function shell() {
  const cwd = mkdtempSync(join(tmpdir(), 'treadlight-cli-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true, maxRetries: 3 }));
  function start(args, { env = {}, input = '', terminal = false } = {}) {
    const child = spawn(process.execPath, [...(terminal ? AS_TERMINAL : []), COMMAND, ...args], {
      cwd,
      env: { PATH: process.env.PATH, TMPDIR: cwd, ...env },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    child.stdin.on('error', () => {}).end(input);
    const [out, err] = [[], []];
    child.stdout.on('data', (chunk) => out.push(chunk));
    child.stderr.on('data', (chunk) => err.push(chunk));
    const done = once(child, 'close').then(([code]) => {
      const bytes = Buffer.concat(out);
      return { code, bytes, stdout: String(bytes), stderr: String(Buffer.concat(err)) };
    });
    return { child, done };
  }
  const run = (args, options) => start(args, options).done;
  const json = async (args, options) => JSON.parse((await run([...args, '--json'], options)).stdout);
  return { cwd, start, run, json };
}

/** Serves HTML by path. A number is a bare status, and a function handles the request itself. Resolves to the origin. */
export async function serve(pages) {
  const server = createServer((request, response) => {
    const page = pages[request.url] ?? 404;
    if (typeof page === 'function') page(response);
    else if (typeof page === 'number') response.writeHead(page).end();
    else response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(page);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
