import { writeSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { killGroup, OVER_MEMORY, ownMemoryMb } from './bounded-protocol.ts';

// A thread in the child of a `BoundedProcess`, so that it acts even while a job blocks the main one.
// It measures, since no limit of the operating system counts resident memory on Linux, macOS and Windows alike.

const CHECK_EVERY_MS = 10;
const { parent, maxMemoryMb } = workerData as { parent: number; maxMemoryMb: number };

setInterval(() => {
  if (process.ppid !== parent) killGroup(process.pid);
  if (ownMemoryMb() <= maxMemoryMb) return;
  try {
    writeSync(2, `${OVER_MEMORY}\n`);
  } finally {
    killGroup(process.pid);
  }
}, CHECK_EVERY_MS);
parentPort?.postMessage('watching');
