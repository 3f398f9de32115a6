import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FrameFilter } from '../../src/http/h2/frame-filter.ts';
import { DATA, frame, head, join, PING, SETTINGS, times } from './frames.ts';

/** A filter that nothing reads yet, and that has been given the head of a reply and then these frames. */
function filterAfter(frames) {
  const connection = { socket: new PassThrough().resume(), listener: null };
  const problems = [];
  const filter = new FrameFilter(connection, (problem) => problems.push(problem));
  filter.open(1);
  connection.listener.onData(join(frame(SETTINGS, 0, 0), head(1), frames));
  return { filter, problems, socket: connection.socket };
}

const megabyte = times(64, frame(DATA, 0, 1, 'a'.repeat(16_384)));

test('the socket waits for a session that has fallen behind', async () => {
  const { filter, socket } = filterAfter(megabyte);
  filter.hold(false);
  await nextTurn();
  expect(socket.isPaused()).toBe(true);
  filter.resume();
  await nextTurn();
  expect([filter.readableLength, socket.isPaused()]).toEqual([0, false]);
});

test('a download that is held stays paused when the session catches up', async () => {
  const { filter, socket } = filterAfter(megabyte);
  filter.hold(true);
  filter.resume();
  await nextTurn();
  expect([filter.readableLength, socket.isPaused()]).toEqual([0, true]);
  filter.hold(false);
  expect(socket.isPaused()).toBe(false);
});

test('a body earns more frames of its own, but no more pings', async () => {
  const data = frame(DATA, 0, 1, 'a'.repeat(64));
  const filters = [data, join(data, frame(PING, 0, 0, '12345678'))].map((each) => filterAfter(times(2000, each)));
  await nextTurn();
  expect(filters.map(({ problems }) => problems)).toEqual([[], ['too many frames']]);
});
