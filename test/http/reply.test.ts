import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_HEADER_BYTES } from '../../src/core/limits.ts';
import { Failure } from '../../src/http/failure.ts';
import { ReplyReader } from '../../src/http/h1/reply-reader.ts';
import { Reply } from '../../src/http/reply.ts';

const OK = 'HTTP/1.1 200 OK\r\n';
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;
const FIVE = 'Content-Length: 5\r\n\r\nhello';

/** Feeds `text` in pieces, wiping each one afterwards as the next read would, and then hangs up. */
function read(text, { piece = text.length, maxBytes = 1000 } = {}) {
  const reply = new Reply(() => ({ maxBytes }));
  const reader = new ReplyReader(reply);
  let end = null;
  for (let at = 0; at < text.length && end === null; at += piece) {
    const chunk = Buffer.from(text.slice(at, at + piece), 'latin1');
    end = reader.push(chunk);
    chunk.fill(0);
  }
  end ??= reader.close(null);
  const outcome = {
    end: end instanceof Failure ? end.kind : end,
    head: reply.head,
    body: reply.wire.toString('latin1'),
  };
  return { outcome, reusable: reader.leavesConnectionReusable };
}

test.each([
  ['a plain reply', OK + FIVE, true],
  ['bare line feeds', 'HTTP/1.1 200 OK\nContent-Length: 5\n\nhello', true],
  ['no reason phrase', `http/1.1  200\r\n${FIVE}`, true],
  ['blank lines first', `\r\n\r\n${OK}${FIVE}`, true],
  ['a byte order mark first', `\xef\xbb\xbf${OK}${FIVE}`, false],
  ['1xx replies', `HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nContent-Length: 9\r\n\r\n${OK}${FIVE}`, true],
  ['a line without a colon', `${OK}oops\r\n${FIVE}`, false],
  ['a padded name', `${OK}Content-Length : 5\r\n\r\nhello`, false],
  ['a large header', `${OK}A: ${'a'.repeat(100_000)}\r\n${FIVE}`, true],
  ['repeated lengths', `${OK}Content-Length: 5, 05\r\n${FIVE}`, true],
  ['a nonsense length', `${OK}Content-Length: -1\r\n\r\nhello`, false],
  ['no length', `${OK}\r\nhello`, false],
  ['more than the length', `${OK}${FIVE} there`, false],
  ['Connection: close', `${OK}Connection: Close\r\n${FIVE}`, false],
  ['HTTP/1.0', `HTTP/1.0 200 OK\r\n${FIVE}`, false],
  ['HTTP/1.0 kept alive', `HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n${FIVE}`, true],
  ['chunks', `${CHUNKED}2;a=b\r\nhe\r\n003 \r\nllo\r\n0\r\nTrailer: 1\r\n\r\n`, true],
  ['chunks with bare line feeds', `${CHUNKED}5\nhello\n0\n\n`, true],
  ['chunks without the last blank line', `${CHUNKED}5\r\nhello\r\n0\r\n`, false],
  ['bytes after the chunks', `${CHUNKED}5\r\nhello\r\n0\r\n\r\nx`, false],
  [
    'a length beside chunks',
    `${OK}Content-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n`,
    false,
  ],
])('reads %s', (_, text, reusable) => {
  expect(read(text)).toMatchObject({ outcome: { end: 'whole', head: { status: 200 }, body: 'hello' }, reusable });
  expect(read(text, { piece: 1 }).outcome).toEqual(read(text).outcome);
});

test.each([
  ['a short body', `${OK}Content-Length: 9\r\n\r\nhello`, 'truncated'],
  ['no last chunk', `${CHUNKED}5\r\nhello\r\n`, 'truncated'],
  ['a bad second chunk', `${CHUNKED}5\r\nhello\r\nzz\r\n`, 'truncated'],
  ['a bad first chunk', `${CHUNKED}<html>\r\n`, 'malformed'],
  ['an endless chunk line', `${CHUNKED}1;${'x'.repeat(5000)}`, 'malformed'],
  ['lengths that disagree', `${OK}Content-Length: 4\r\n${FIVE}`, 'malformed'],
  ['another protocol', 'SSH-2.0-OpenSSH_9\r\n', 'malformed'],
  ['no status', 'HTTP/1.1 OK\r\n\r\n', 'malformed'],
  ['endless headers', OK + 'a: b\r\n'.repeat(MAX_HEADER_BYTES / 4), 'malformed'],
  ['endless 1xx replies', 'HTTP/1.1 100 Continue\r\n\r\n'.repeat(20_000), 'malformed'],
  ['endless blank lines', '\n'.repeat(MAX_HEADER_BYTES + 1), 'malformed'],
  ['nothing', '', 'reset'],
  ['half the head of a page', `${OK}A: b\r\n`, 'reset'],
  ['none of the promised body', `${OK}Content-Length: 9\r\n\r\n`, 'reset'],
  ['a redirect without its blank line', 'HTTP/1.1 302 Found\r\nLocation: /x\r\n', 'whole'],
  ['a redirect cut inside a line', 'HTTP/1.1 302 Found\r\nLocation: /x', 'reset'],
  ['a 304 that states a length', 'HTTP/1.1 304 Same\r\nContent-Length: 99999\r\n\r\n', 'whole'],
  ['a stated length over the cap', `${OK}Content-Length: ${'9'.repeat(400)}\r\n\r\n`, 'too-large'],
  ['a body at the cap', `${OK}\r\n${'x'.repeat(1000)}`, 'whole'],
  ['a body over the cap', `${OK}\r\n${'x'.repeat(1001)}`, 'too-large'],
])('judges %s', (_, text, end) => expect(read(text).outcome.end).toBe(end));

test('unfolds headers and keeps their bytes', () => {
  const { head } = read(`${OK}A: one\r\n\t two\r\nX Y:\r\nLocation: /voil\xc3\xa0 \r\nB: a\0b\rc\r\n\r\n`).outcome;
  expect(head.headers).toEqual(['A', 'one two', 'X Y', '', 'Location', '/voil\xc3\xa0', 'B', 'a b c']);
});

test('no bytes make it throw or outgrow its cap, and packet boundaries change nothing', () => {
  const fragment = fc.oneof(
    fc.constantFrom(OK, CHUNKED, FIVE, '\r\n', '\n', '\r', ' ', ':', '0', '3\r\nabc\r\n', 'ffffffff', '0\r\n\r\n'),
    fc.constantFrom('HTTP/1.1 100 C\r\n\r\n', 'HTTP/1.0 301 M\n', 'Content-Length: ', 'Transfer-Encoding: chunked\n'),
    fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes).toString('latin1')),
  );
  const reply = fc.tuple(fc.constantFrom('', OK, CHUNKED), fc.array(fragment, { maxLength: 12 }));
  fc.assert(
    fc.property(reply, fc.integer({ min: 1, max: 9 }), fc.nat(30), ([start, rest], piece, maxBytes) => {
      const text = start + rest.join('');
      const { outcome } = read(text, { maxBytes });
      expect(outcome.body.length).toBeLessThanOrEqual(maxBytes);
      expect(read(text, { maxBytes, piece }).outcome).toEqual(outcome);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
