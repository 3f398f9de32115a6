import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { certificateFor, ok, startSite } from '../http/harness.ts';
import { newStore, outcomesOf } from '../support/crawl.ts';

const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const INTERNAL_ERROR_ALERT = '\x15\x03\x03\x00\x02\x02\x50';

function fileIn({ folder }, name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test('a TLS alert is retried, and a bad certificate is not', async () => {
  const tls = certificateFor('IP:127.0.0.1');
  const site = await startSite(ok('<p>hello'), { tls });
  const front = await startSite((socket, hello) => {
    if (front.sockets.length === 1) return INTERNAL_ERROR_ALERT;
    const upstream = connect(site.port, '127.0.0.1').on('error', () => {});
    upstream.write(hello, 'latin1');
    socket.removeAllListeners('data').pipe(upstream).pipe(socket);
  });
  const url = `https://127.0.0.1:${front.port}/`;
  const store = newStore();
  expect(await outcomesOf(await store.crawl(url, { caFile: fileIn(store, 'ca.pem', tls.cert) }))).toEqual({
    [url]: 'stored',
  });
  const before = front.sockets.length;
  expect(await outcomesOf(await newStore().crawl(url))).toEqual({ [url]: 'deferred tls' });
  expect(front.sockets).toHaveLength(before + 1);
});

test("worker processes trust OpenSSL's authorities, NODE_EXTRA_CA_CERTS and --ca-file together", async () => {
  const store = newStore();
  const [files, urls] = [[], []];
  for (const n of [1, 2, 3]) {
    const tls = certificateFor(`IP:127.0.0.${n}`, `authority${n}`);
    files.push(fileIn(store, `${n}.pem`, tls.cert));
    urls.push((await startSite(ok(`<p>site ${n}`), { tls, host: `127.0.0.${n}` })).url);
  }
  const flags = [...store.flags, '--ca-file', files[0], ...'--workers 2 --allow-net loopback --delay 0'.split(' ')];
  await promisify(execFile)(process.execPath, ['--use-openssl-ca', COMMAND, 'crawl', ...urls, ...flags], {
    env: { SSL_CERT_FILE: files[1], NODE_EXTRA_CA_CERTS: files[2] },
  });
  expect(await outcomesOf(await store.open())).toMatchObject(Object.fromEntries(urls.map((url) => [url, 'stored'])));
});
