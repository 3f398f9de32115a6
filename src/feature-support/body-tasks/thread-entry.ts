// The entry point of each thread of the pool. It answers every job, with null for one that it leaves to the main thread.
import { serialize } from 'node:v8';
import { parentPort } from 'node:worker_threads';
import { type BodyTask, decode } from './task.ts';
import type { Job, JobResult } from './thread-pool.ts';

/** Many results may wait for their turn, and only the size of their bodies is counted. So they must not be far larger. */
const maxResultBytes = (bodyBytes: number): number => 8 * bodyBytes + 64 * 1024;

const tasks = new Map<string, BodyTask<unknown, unknown>>();

async function run({ module, body, input }: Job): Promise<Buffer | null> {
  const task: BodyTask<unknown, unknown> = tasks.get(module) ?? (await import(`../../features/${module}.js`)).task;
  tasks.set(module, task);
  // A Buffer arrives as a plain Uint8Array.
  const { buffer, byteOffset, length } = body.response.wire;
  body.response.wire = Buffer.from(buffer, byteOffset, length);
  const decoded = decode(body);
  // Its reader has one child process for the whole program, which the main thread owns.
  if (decoded.reader?.isBinary) return null;
  const losses = new Set<string>();
  const output = await task.run(decoded, input, (loss) => void losses.add(loss));
  const result = serialize({ output, losses: [...losses] } satisfies JobResult);
  return result.length > maxResultBytes(decoded.document.bytes.length) ? null : result;
}

let previous = Promise.resolve();
parentPort?.on('message', (job: Job) => {
  // An error would lose its class on the way, so the main thread meets it for itself.
  previous = previous.then(async () => parentPort?.postMessage(await run(job).catch(() => null)));
});
