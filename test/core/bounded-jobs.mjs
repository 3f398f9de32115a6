import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { answerJobs } from '../../dist/core/child-process/bounded-child.js';
import { TreadlightError } from '../../dist/core/errors.js';

const jobs = {
  pid: () => process.pid,
  crash: () => process.kill(process.pid, 'SIGKILL'),
  refuse() {
    throw new TreadlightError('storage-full', 'No room.');
  },
  swell() {
    for (const kept = []; kept.length < 1000; ) kept.push(Buffer.alloc(1e6, 1));
    for (;;);
  },
  /** Starts a program, writes both process ids to the file, and never yields. */
  hang(path) {
    writeFileSync(path, JSON.stringify([process.pid, spawn('sleep', ['60']).pid]));
    for (;;);
  },
};

answerJobs(([name, argument]) => jobs[name](argument));
