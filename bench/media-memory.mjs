// How much resident memory one large download adds to a crawl: node bench/media-memory.mjs [MEGABYTES] [postgres://…] [--only-download]
// On PostgreSQL each crawl leaves a schema named bench_…, so name a throwaway database.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { measure } from './measure.mjs';

const COMMAND = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const MP4_START = Buffer.from('\0\0\0\x18ftypmp42\0\0\0\0mp42isom', 'latin1');
const RUNS = 3;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'only-download': { type: 'boolean' } },
});
const [megabytes = '100', postgres] = positionals;
const role = values['only-download'] ? ['--role', 'crawl'] : [];

// Without ffmpeg the file is still read back for processing, and no child process is counted.
process.env.PATH = '';

function* film(size) {
  yield MP4_START;
  const chunk = randomBytes(100_000);
  for (let left = size - MP4_START.length; left > 0; left -= chunk.length) yield chunk.subarray(0, left);
}

const server = createServer(({ url }, response) => {
  const [, kind, size] = url.split('/');
  if (kind === 'film') Readable.from(film(Number(size))).pipe(response);
  else if (kind === 'page') response.setHeader('content-type', 'text/html').end(`<video src="/film/${size}"></video>`);
  else response.writeHead(404).end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');

async function peakMb(size) {
  const cwd = mkdtempSync(join(tmpdir(), 'treadlight-bench-'));
  const store = postgres ? ['--store', postgres, '--schema', `bench_${randomBytes(4).toString('hex')}`] : [];
  const run = (...args) => measure([process.execPath, COMMAND, ...args, ...store], { cwd, limitSeconds: 120 });
  try {
    const seed = `http://127.0.0.1:${server.address().port}/page/${size}`;
    const crawl = await run('crawl', seed, '--media', 'video', '--allow-net', 'loopback', '--delay', '0', ...role);
    const { stdout } = await run('media', 'list', '--json');
    if (!stdout.includes(`"size":${size},`)) throw new Error(`The file was not stored.\n${crawl.stderr}`);
    return crawl.peakMb;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

try {
  for (let i = 0; i < RUNS; i++) {
    const [small, large] = [await peakMb(100_000), await peakMb(Number(megabytes) * 1e6)];
    const figures = [small, large, large - small].map((value) => value.toFixed(0));
    console.log(`Peak with 0.1 MB: ${figures[0]} MB. With ${megabytes} MB: ${figures[1]} MB. Added: ${figures[2]} MB.`);
  }
} finally {
  server.close();
}
