import { once } from 'node:events';
import { constants } from 'node:http2';
import { createServer } from 'node:tls';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Http2Fallback } from '../../src/http/h2/fallback.ts';
import { startHttp2Site, TLS } from '../support/http2.ts';
import {
  CONTINUATION,
  DATA,
  END_HEADERS,
  END_STREAM,
  fields,
  frame,
  goaway,
  HEADERS,
  head,
  join,
  last,
  ORIGIN,
  PING,
  PUSH_PROMISE,
  reset,
  SETTINGS,
  times,
  word,
} from './frames.ts';
import { bodyOf, closed, manualClock, ok, startDns, startFetcher } from './harness.ts';

const { NGHTTP2_CANCEL, NGHTTP2_INTERNAL_ERROR, NGHTTP2_REFUSED_STREAM } = constants;
const until = (check) => vi.waitFor(check, { interval: 2, timeout: 10_000 });
const hello = (stream) => stream.end('hello', stream.respond());
const http1 = (_, response) => response.end('old');
const NAMES = { 'site.test': ['127.0.0.1'], 'other.test': ['127.0.0.1'], 'third.test': ['127.0.0.1'] };
const trusting = async (options) =>
  startFetcher({ ca: TLS.cert, dnsServers: (await startDns(NAMES)).dnsServers, ...options });
const summary = (result) =>
  result.ok ? `${result.protocol} ${bodyOf(result)}${result.truncated ? '…' : ''}` : result.kind;

async function inTurn(get, urls) {
  const results = [];
  for (const url of urls) results.push(summary(await get(url)));
  return results;
}

/** A site whose HTTP/1.1 works, and that answers each request over HTTP/2 with exact bytes. */
async function startFrameSite(answer, { greeting = frame(SETTINGS, 0, 0) } = {}) {
  const sockets = [];
  const site = { sockets, requests: 0 };
  const server = createServer({ ...TLS, ALPNProtocols: ['h2', 'http/1.1'] }, (socket) => {
    sockets.push(socket.on('error', () => {}));
    if (socket.alpnProtocol !== 'h2') return socket.on('data', () => socket.write(ok('old')));
    let bytes = Buffer.alloc(0);
    let at = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'.length;
    socket.write(greeting);
    socket.on('data', (chunk) => {
      for (bytes = join(bytes, chunk); at + 9 <= bytes.length; at += 9 + bytes.readUIntBE(at, 3)) {
        if (bytes[at + 3] !== HEADERS) continue;
        site.requests++;
        const reply = answer(bytes.readUInt32BE(at + 5), socket);
        if (Buffer.isBuffer(reply)) socket.write(reply);
      }
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(site, { url: `https://127.0.0.1:${server.address().port}/` });
}

describe('a request', () => {
  test('has the headers of HTTP/1.1 but for those of the connection, and is reported in that form', async () => {
    let seen = [];
    const site = await startHttp2Site((stream, _, raw) => {
      seen = raw;
      stream.respond({ ':status': 404, 'set-cookie': ['a=1', 'b=2'], 'x-bytes': 'voil\xc3\xa0' }, { sendDate: false });
      stream.end('hello');
    });
    const headers = [
      ['Accept', 'text/xml'],
      ['Keep-Alive', '5'],
      ['X-Split', 'a\r\nInjected: 1'],
      ['Referer', ' one '],
      ['Referer', 'two'],
      ['X-Wide', '\u010a'],
    ];
    const result = await (await trusting()).get(`${site.origin}//a%2fb?q=%u00e9&?`, { headers });
    const sent = [
      'user-agent: test/1',
      'accept-encoding: gzip, deflate, br, zstd',
      'accept: text/xml',
      'referer: one, two',
      'x-wide: \xc4\x8a',
    ];
    const authority = `127.0.0.1:${site.port}`;
    expect(seen.slice(0, 8)).toEqual([
      ':method',
      'GET',
      ':authority',
      authority,
      ':scheme',
      'https',
      ':path',
      '//a%2fb?q=%u00e9&?',
    ]);
    expect(seen.slice(8)).toEqual(sent.flatMap((line) => line.split(': ')));
    expect(result).toMatchObject({
      protocol: 'h2',
      bytes: 5,
      address: '127.0.0.1',
      requestHead: ['GET //a%2fb?q=%u00e9&? HTTP/1.1', `host: ${authority}`, ...sent, '', ''].join('\r\n'),
      response: { status: 404, statusText: 'Not Found' },
    });
    expect(result.response.headers.slice(0, 6)).toEqual([
      'set-cookie',
      'a=1',
      'set-cookie',
      'b=2',
      'x-bytes',
      'voil\xc3\xa0',
    ]);
  });

  test('may have a body, and is not offered again once the server may have acted on it', async () => {
    const site = await startHttp2Site((stream, { ':path': path }) =>
      path === '/' ? stream.pipe(stream, stream.respond()) : stream.close(Number(path.slice(1))),
    );
    const { get } = await trusting();
    const body = Buffer.alloc(200_000, 'abc');
    expect((await get(site.url, { body })).response.wire.equals(body)).toBe(true);
    expect(await get(site.url + NGHTTP2_INTERNAL_ERROR, { body })).toMatchObject({ kind: 'reset' });
    expect(await get(site.url + NGHTTP2_REFUSED_STREAM, { body })).toMatchObject({ kind: 'http2' });
  });

  test('goes over HTTP/1.1 if that is asked for', async () => {
    const site = await startHttp2Site(hello, { http1 });
    expect(summary(await (await trusting({ http: '1.1' })).get(site.url))).toBe('http/1.1 old');
  });

  test('is not sent when withdrawn, and ends with its signal or the fetcher, leaving no timer or socket', async () => {
    const site = await startHttp2Site(() => {});
    const clock = manualClock();
    const { get, fetcher } = await trusting({ clock });
    expect(await get(site.url, { maySend: () => false })).toMatchObject({ kind: 'aborted', sent: false });
    const controller = new AbortController();
    const results = Promise.all([get(site.url, { signal: controller.signal }), get(site.url)]);
    await until(() => expect(site.requests).toHaveLength(2));
    controller.abort();
    await fetcher.close();
    expect((await results).map(summary)).toEqual(['aborted', 'aborted']);
    await Promise.all(site.sockets.map(closed));
    expect([clock.pending(), site.requests.length]).toEqual([0, 2]);
  });
});

describe('a connection', () => {
  test('serves one origin, whatever the server claims, until it has been idle for a while', async () => {
    const site = await startHttp2Site(hello);
    const [one, other, third] = Object.keys(NAMES).map((name) => `https://${name}:${site.port}/`);
    site.server.on('session', (session) => session.origin(one, other, third));
    const clock = manualClock();
    const { get } = await trusting({ clock });
    expect(await inTurn(get, [one, other, one, other, third])).toEqual([...Array(4).fill('h2 hello'), 'tls']);
    expect(site.sockets.slice(0, 2).map(({ servername }) => servername)).toEqual(['site.test', 'other.test']);
    clock.advance(5000);
    await Promise.all(site.sockets.map(closed));
    await get(one);
    expect(site.sockets.at(-1).isSessionReused()).toBe(true);
  });

  test('is held to the address guard and the blocklist', async () => {
    const site = await startHttp2Site(hello);
    expect(summary(await (await trusting({ allowNet: [] })).get(`https://site.test:${site.port}/`))).toBe('address');
    expect(site.sockets).toHaveLength(0);
    const { get } = await trusting({ isBlocked: () => site.requests.length > 0 });
    expect(await inTurn(get, [site.url, site.url])).toEqual(['h2 hello', 'blocked']);
  });

  test('carries large bodies and small ones in turn', async () => {
    const site = await startHttp2Site((stream, { ':path': path }) =>
      stream.end(Buffer.alloc(Number(path.slice(1))), stream.respond()),
    );
    const { get } = await trusting();
    for (const size of [12_000_000, 0, 600_000, 1])
      expect(await get(site.url + size)).toMatchObject({ bytes: size, truncated: false });
    expect(site.sockets).toHaveLength(1);
  });

  test('ends its request after a GOAWAY that allows it, and is then replaced', async () => {
    const site = await startFrameSite((id) => join(goaway(id, 0), head(id), last(id)));
    expect(await inTurn((await trusting()).get, Array(4).fill(site.url))).toEqual(Array(4).fill('h2 hello'));
    expect(site.sockets).toHaveLength(4);
  });

  test.each([
    ['a GOAWAY', (id) => goaway(id - 2, 0)],
    ['a refused stream', (id) => reset(id, NGHTTP2_REFUSED_STREAM)],
    ['a closed socket', (_, socket) => socket.destroy()],
  ])('is stale after %s, which is not held against HTTP/2', async (_, misbehave) => {
    const site = await startFrameSite((id, socket) => (id > 1 ? misbehave(id, socket) : join(head(id), last(id))));
    const [good, stale] = ['h2 hello', 'stale-connection'];
    expect(await inTurn((await trusting()).get, Array(6).fill(site.url))).toEqual([
      good,
      stale,
      good,
      stale,
      good,
      good,
    ]);
    expect(site.requests).toBe(6);
  });
});

describe('a reply', () => {
  const early = (id) => frame(HEADERS, END_HEADERS, id, fields(':status', '103'));

  test.each([
    ['1xx replies before it', (id) => join(early(id), early(id), head(id), last(id))],
    [
      'trailers',
      (id) =>
        join(head(id), frame(DATA, 0, id, 'hello'), frame(HEADERS, END_HEADERS | END_STREAM, id, fields('a', 'b'))),
    ],
    ['an empty last frame', (id) => join(head(id, 'content-length', '5'), frame(DATA, 0, id, 'hello'), last(id, ''))],
    [
      'a reset after its stated length',
      (id) => join(head(id, 'content-length', '5'), frame(DATA, 0, id, 'hello'), reset(id, 0)),
    ],
    ['hundreds of headers', (id) => join(head(id, ...Array(500).fill(['a', 'b']).flat()), last(id))],
    [
      'frames of other kinds',
      (id) => join(frame(ORIGIN, 0, 0, 'noise'), head(id), frame(99, 255, id), last(id), reset(id, 0)),
    ],
    ['padding', (id) => join(head(id), frame(DATA, END_STREAM | 8, id, '\x02hello\0\0'))],
    ['a hang-up after it', (id, socket) => socket.end(join(head(id), last(id), goaway(id, 0)))],
  ])('is read with %s', async (_, answer) => {
    const site = await startFrameSite(answer);
    expect(await inTurn((await trusting()).get, [site.url, site.url])).toEqual(['h2 hello', 'h2 hello']);
  });

  test.each([
    ...[0, NGHTTP2_CANCEL, NGHTTP2_INTERNAL_ERROR].map((code) => [
      `a reset with code ${code}`,
      (id) => reset(id, code),
    ]),
    ['a GOAWAY with an error', (id) => goaway(id, NGHTTP2_INTERNAL_ERROR)],
    ['a hang-up', (_, socket) => socket.end()],
  ])('is truncated by %s, and the second such fault changes to HTTP/1.1', async (_, cut) => {
    const site = await startFrameSite((id, socket) => {
      socket.write(join(head(id), frame(DATA, 0, id, 'hel')));
      return cut(id, socket);
    });
    expect(await inTurn((await trusting()).get, Array(3).fill(site.url))).toEqual([
      'h2 hel…',
      'h2 hel…',
      'http/1.1 old',
    ]);
  });

  test('that stalls ends at the deadline, and one that lacks only its end is whole', async () => {
    let answer = (id) => join(head(id, 'content-length', '5'), frame(DATA, 0, id, 'hello'));
    const site = await startFrameSite((id) => answer(id));
    const clock = manualClock();
    const { get } = await trusting({ clock });
    async function after(ms) {
      const plan = () => {
        setTimeout(() => clock.advance(ms));
        return { maxBytes: 100 };
      };
      return summary(await get(site.url, { plan }));
    }
    expect(await after(200)).toBe('h2 hello');
    answer = head;
    expect([await after(10_000), await after(10_000), await after(0)]).toEqual(['timeout', 'timeout', 'http/1.1 old']);
  });

  test('that never comes, for a request whose window stays shut, ends at the deadline', async () => {
    const site = await startHttp2Site(() => {}, { settings: { initialWindowSize: 0 } });
    const clock = manualClock();
    const result = (await trusting({ clock })).get(site.url, { body: Buffer.alloc(200_000) });
    await until(() => expect(site.requests).toHaveLength(1));
    clock.advance(10_000);
    expect(await result).toMatchObject({ kind: 'timeout', sent: true });
    await closed(site.sockets[0]);
  });
});

describe('a host whose HTTP/2 is broken', () => {
  const large = fields(
    ...Array(100)
      .fill(['x-pad', 'a'.repeat(120)])
      .flat(),
  );
  // One entry of 4 KB in the table, and then one byte for each further copy of it.
  const amplified = join([0x40, 1], 'a', [0x7f, 0xa1, 0x1e], 'b'.repeat(4000), Buffer.alloc(900, 0xbe));

  test.each([
    ['asks for HTTP/1.1', (id) => reset(id, constants.NGHTTP2_HTTP_1_1_REQUIRED)],
    ['goes away with a protocol error', () => goaway(0, constants.NGHTTP2_PROTOCOL_ERROR)],
    ['answers 421', (id) => frame(HEADERS, END_HEADERS | END_STREAM, id, fields(':status', '421'))],
    ['answers in HTTP/1.1', () => join(ok()), { greeting: '' }],
    ['pushes', (id) => frame(PUSH_PROMISE, END_HEADERS, id, join(word(id + 1), fields(':method', 'GET')))],
    ['answers another request', (id) => join(head(id + 2), last(id + 2))],
    ['sends a frame of the wrong length', () => frame(PING, 0, 0, '123')],
    ['sends a body byte by byte', (id) => join(head(id), times(5000, frame(DATA, 0, id, 'a')))],
    ['sends noise', () => Buffer.alloc(500, 0xff)],
    ['sends headers that cannot be unpacked', (id) => frame(HEADERS, END_HEADERS, id, Buffer.alloc(9, 0xff))],
    ['sends data before headers', (id) => last(id)],
    ['sends a header of HTTP/1.1', (id) => join(head(id, 'connection', 'close'), last(id))],
    ['sends a name in capitals', (id) => join(head(id, 'Server', 'x'), last(id))],
    ['sends no status', (id) => join(frame(HEADERS, END_HEADERS, id, fields('a', 'b')), last(id))],
    ['sends more than it stated', (id) => join(head(id, 'content-length', '2'), last(id))],
    ['sends less than it stated', (id) => join(head(id, 'content-length', '9'), last(id))],
    ['sends too many headers', (id) => join(head(id, ...Array(1500).fill(['a', 'b']).flat()), last(id))],
    [
      'sends endless headers',
      (id) => join(frame(HEADERS, 0, id, fields(':status', '200')), times(40, frame(CONTINUATION, 0, id, large))),
    ],
    [
      'sends headers that unpack to megabytes',
      (id) => join(frame(HEADERS, END_HEADERS, id, join(fields(':status', '200'), amplified)), last(id)),
    ],
    ['sends endless 1xx replies', (id) => times(10_000, frame(HEADERS, END_HEADERS, id, fields(':status', '103')))],
    ['sends endless origins', () => times(10_000, frame(ORIGIN, 0, 0, join([0, 17], 'https://site.test')))],
    ['sends endless pings', () => times(20_000, frame(PING, 0, 0, '12345678'))],
  ])('is asked over HTTP/1.1 from then on if it %s', async (_, answer, options) => {
    const [broken, sound] = [await startFrameSite(answer, options), await startHttp2Site(hello, { http1 })];
    const clock = manualClock();
    const { get } = await trusting({ clock });
    expect(await get(broken.url)).toMatchObject({
      kind: 'http2',
      detail: expect.stringContaining('to HTTP/1.1'),
    });
    await closed(broken.sockets[0]);
    expect(await inTurn(get, [broken.url, sound.url])).toEqual(['http/1.1 old', 'h2 hello']);
    clock.advance(60_000);
    expect([summary(await get(broken.url)), broken.requests]).toEqual(['http/1.1 old', 1]);
  });

  test.each([
    ['refuses', (id) => reset(id, NGHTTP2_REFUSED_STREAM)],
    ['resets', (id) => reset(id, NGHTTP2_INTERNAL_ERROR)],
    ['goes away', () => goaway(0, 0)],
    ['goes away at once', () => null, { greeting: join(frame(SETTINGS, 0, 0), goaway(0, 0)) }],
    ['hangs up', (_, socket) => socket.destroy()],
  ])('gets a second chance if it only %s', async (_, answer, options) => {
    const site = await startFrameSite(answer, options);
    expect(await inTurn((await trusting()).get, Array(3).fill(site.url))).toEqual(['http2', 'http2', 'http/1.1 old']);
  });

  test('is asked over HTTP/1.1 if it stays silent', async () => {
    const site = await startFrameSite(() => null, { greeting: '' });
    const clock = manualClock();
    const results = inTurn((await trusting({ clock })).get, [site.url, site.url]);
    await until(() => expect(site.requests).toBe(1));
    clock.advance(10_000);
    expect(await results).toEqual(['http2', 'http/1.1 old']);
  });

  test('keeps HTTP/2 if it has nothing else, and its faults then count against the URL', async () => {
    const site = await startHttp2Site((stream, { ':path': path }) =>
      path === '/' ? hello(stream) : stream.close(Number(path.slice(1))),
    );
    const urls = [1, '', '', 1, 2, ''].map((code) => site.url + code);
    expect(await inTurn((await trusting()).get, urls)).toEqual([
      'http2',
      'http2',
      'h2 hello',
      'malformed',
      'reset',
      'h2 hello',
    ]);
  });

  test('is forgotten once very many others have followed it', () => {
    const fallback = new Http2Fallback(true);
    for (let i = 0; i <= 50_000; i++) fallback.afterRequest(`https://${i}.test`, { violation: 'broken' }, 'whole');
    expect([0, 25_000, 50_000].map((i) => fallback.protocolsFor(`https://${i}.test`)[0])).toEqual([
      'h2',
      'http/1.1',
      'http/1.1',
    ]);
  });
});
