import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { H2Channel } from '../../src/http/h2/h2-channel.ts';
import { Reply } from '../../src/http/reply.ts';
import { END_HEADERS, fields, frame, goaway, HEADERS, head, join, last, reset, SETTINGS, word } from './frames.ts';

// What these guard against aborts the process, and so ends the whole file.
setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/** Sends a request, is given these frames and then a hang-up, and resolves to how the reply ended. */
async function read(frames) {
  const socket = { writable: true, destroyed: false, write() {}, pause() {}, resume() {} };
  const connection = { socket, listener: null, close: () => Object.assign(socket, { destroyed: true }) };
  const channel = new H2Channel(connection, 'https://site.test');
  const ended = new Promise((resolve) => {
    const advance = (step) => {
      const end = step();
      if (end === null) return;
      channel.close();
      resolve(end.kind ?? end);
    };
    channel.send('GET / HTTP/1.1\r\nHost: site.test\r\n\r\n', undefined, new Reply(() => ({ maxBytes: 99 })), {
      advance,
    });
  });
  await nextTurn();
  connection.listener.onData(join(frame(SETTINGS, 0, 0), ...frames));
  connection.listener.onClose(null);
  return ended;
}

test('a header block that is refused midway is freed before its session', async () => {
  for (const rest of [fields('Capital', 'x'), Buffer.from([0xff, 0xff])]) {
    expect(await read([frame(HEADERS, END_HEADERS, 1, join(fields(':status', '200', 'a', 'b'), rest))])).toBe(
      'malformed',
    );
    for (let turn = 0; turn < 4; turn++) await nextTurn(collectGarbage());
  }
});

test('no frames leave a reply without an end, or abort the process', async () => {
  const anyFrame = fc.oneof(
    fc.constantFrom(head(1), head(1, 'content-length', '9'), head(1, 'Capital', 'x'), last(1), frame(0, 0, 1, 'hello')),
    fc.nat(14).chain((code) => fc.constantFrom(reset(1, code), goaway(0, code), goaway(1, code))),
    fc.constantFrom(
      frame(8, 0, 0, word(0)),
      frame(8, 0, 0, word(2 ** 31 - 1)),
      frame(SETTINGS, 0, 0, join([0, 2], word(7))),
    ),
    fc.tuple(fc.nat(16), fc.nat(255), fc.nat(3), fc.uint8Array({ maxLength: 12 })).map((parts) => frame(...parts)),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(anyFrame, { maxLength: 6 }), async (frames) => {
      expect(['whole', 'truncated', 'reset', 'malformed']).toContain(await read(frames));
    }),
    { seed: 1, numRuns: 1000 },
  );
  collectGarbage();
});
