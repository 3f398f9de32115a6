import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { messageOf, TreadlightError } from '../errors.ts';
import { killGroup, ownMemoryMb, type Reply } from './bounded-protocol.ts';

/** For the entry module of a `BoundedProcess`. Of an error, the message arrives, and the code of a `TreadlightError`. */
export function answerJobs<Input, Output>(work: (input: Input) => Output | Promise<Output>): void {
  const [parent, maxMemoryMb] = process.argv.slice(2).map(Number);
  const workerData = { parent, maxMemoryMb };
  const watching = once(new Worker(new URL('./bounded-watchdog.js', import.meta.url), { workerData }), 'message');
  // A service manager signals every process. The parent decides when a job ends.
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => {});
  process.on('disconnect', () => killGroup(process.pid));
  process.on('message', async ({ input }: { input: Input }) => {
    await watching;
    const send = (reply: Reply<Output>): unknown => process.send?.(reply, undefined, {}, () => {});
    try {
      send({ output: await work(input), memoryMb: ownMemoryMb() });
    } catch (error) {
      const code = error instanceof TreadlightError ? error.code : null;
      send({ code, message: messageOf(error), memoryMb: ownMemoryMb() });
    }
  });
}
