// Runs a command and measures it, with its child processes, through Linux's /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { now } from './lab/referee.mjs';

const TICKS_PER_SECOND = 100;
const MEMORY_POLL_MS = 50;
const SAMPLE_MS = 1000;
const KEPT_OUTPUT = 1_000_000;

const running = new Set();
process.on('exit', () => {
  for (const child of running) for (const pid of familyOf(child.pid)) orIfGone(() => process.kill(pid, 'SIGKILL'));
});

function orIfGone(read, fallback) {
  try {
    return read();
  } catch {
    return fallback;
  }
}

const procFile = (pid, name) => orIfGone(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'), '');
/** The fields after the program's name, starting with its state. */
const statOf = (pid) => procFile(pid, 'stat').split(') ').at(-1).split(' ').map(Number);
const megabytes = (status, field) => (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) * 1024) / 1e6;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function familyOf(pid) {
  const parents = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? [[Number(name), statOf(name)[1]]] : []));
  const family = [pid];
  for (const member of family) for (const [other, parent] of parents) if (parent === member) family.push(other);
  return family;
}

/** The kernel adds a child's time, and that of the children it waited for, when it ends. So one is measured at a time. */
function cpuOfEndedChildren() {
  const stat = statOf('self');
  return (stat[13] + stat[14]) / TICKS_PER_SECOND;
}

/** The CPU time so far of a server and its children, ended ones included. */
export const cpuSecondsOf = (pid) =>
  sum(familyOf(pid), (member) => sum(statOf(member).slice(11, 15), Number)) / TICKS_PER_SECOND;

/** Crawlers must go straight to the lab web, with no settings but those on their command line. */
const cleanEnvironment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$|^TREADLIGHT_/i.test(name)));

/** The command is killed after `limitSeconds`. `samples` has its resident megabytes and open files, once a second. */
export async function measure([command, ...args], { cwd, limitSeconds }) {
  const cpuBefore = cpuOfEndedChildren();
  const result = { startedAt: now(), peakMb: 0, samples: [], stdout: '', stderr: '', wasStopped: false };
  const child = spawn(command, args, { cwd, env: cleanEnvironment(), stdio: ['ignore', 'pipe', 'pipe'] });
  running.add(child);
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      result[name] = (result[name] + text).slice(-KEPT_OUTPUT);
    });
  }

  let family = [child.pid];
  const memory = (field) => sum(family, (pid) => megabytes(procFile(pid, 'status'), field));
  const timers = [
    setInterval(() => {
      result.peakMb = Math.max(result.peakMb, memory('VmHWM'), memory('VmRSS'));
    }, MEMORY_POLL_MS),
    setInterval(() => {
      family = familyOf(child.pid);
      const files = sum(family, (pid) => orIfGone(() => readdirSync(`/proc/${pid}/fd`).length, 0));
      result.samples.push({ residentMb: memory('VmRSS'), files });
    }, SAMPLE_MS),
    setTimeout(() => {
      result.wasStopped = true;
      for (const pid of familyOf(child.pid)) orIfGone(() => process.kill(pid, 'SIGKILL'));
    }, limitSeconds * 1000),
  ];
  try {
    const [code] = await once(child, 'close');
    const endedAt = now();
    const seconds = (endedAt - result.startedAt) / 1000;
    return { ...result, code, endedAt, seconds, cpuSeconds: cpuOfEndedChildren() - cpuBefore };
  } finally {
    running.delete(child);
    for (const timer of timers) clearTimeout(timer);
  }
}

export function filesIn(folder) {
  return readdirSync(folder, { recursive: true }).flatMap((name) => {
    const stats = statSync(join(folder, name));
    return stats.isFile() ? [{ name, size: stats.size }] : [];
  });
}
