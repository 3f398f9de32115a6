import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { sleep, systemClock } from '../clock.ts';

/** Only Linux answers without a program being started. */
const CHECK_EVERY_MS = process.platform === 'linux' ? 10 : 250;

export async function residentKib(pid: number): Promise<number> {
  if (process.platform === 'linux') {
    return Number(/^VmRSS:\s*(\d+)/m.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1]);
  }
  const [program, args] =
    process.platform === 'win32'
      ? ['tasklist', ['/fi', `PID eq ${pid}`, '/fo', 'csv', '/nh']]
      : ['ps', ['-o', 'rss=', '-p', `${pid}`]];
  const { stdout } = await promisify(execFile)(program, args, { windowsHide: true });
  // The last column of tasklist is written as "12,345 K", with the separator of the user's language.
  return Number(stdout.split('","').at(-1)?.replace(/\D/g, ''));
}

/** Resolves to true as soon as another program holds more than `limitMb`, or to false once `signal` aborts. */
export async function passesMemory(pid: number, limitMb: number, signal: AbortSignal): Promise<boolean> {
  while (!signal.aborted) {
    // A process that has just ended cannot be measured.
    if ((await residentKib(pid).catch(() => 0)) * 1024 > limitMb * 1e6) return true;
    await sleep(systemClock, CHECK_EVERY_MS, signal);
  }
  return false;
}
