// The least that a crawler in Node could do: fetch known URLs, gunzip, hash and write. It reads no page and keeps no state.
import { createHash } from 'node:crypto';
import { fsyncSync, openSync, readFileSync, writeSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Client } from 'undici';

const [seedFile, pathFile, caFile] = process.argv.slice(2);
const linesOf = (file) => readFileSync(file, 'utf8').trim().split('\n');
const paths = linesOf(pathFile);
const connect = caFile ? { ca: readFileSync(caFile) } : {};
const output = openSync('bodies', 'w');

async function fetchHost(seed) {
  const client = new Client(new URL(seed).origin, { connect });
  for (const path of paths) {
    const { headers, body } = await client.request({ method: 'GET', path, headers: { 'accept-encoding': 'gzip' } });
    const bytes = Buffer.from(await body.arrayBuffer());
    createHash('sha256')
      .update(headers['content-encoding'] ? gunzipSync(bytes) : bytes)
      .digest();
    writeSync(output, bytes);
  }
  await client.close();
}

await Promise.all(linesOf(seedFile).map(fetchHost));
fsyncSync(output);
