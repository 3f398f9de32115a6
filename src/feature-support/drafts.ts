// A draft is a temporary file or folder. Its name says which process made it, so that a later one can clear it after a kill.
import { hash, randomBytes } from 'node:crypto';
import { lstat, opendir, readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isKnownDead, newIdentity } from '../engine/worker/identity.ts';
import type { WorkerIdentity } from '../store/frontier/workers.ts';

/** For a draft whose process cannot be seen from here: one of another machine or container, or from before a reboot. */
const ABANDONED_AFTER_MS = 24 * 3_600_000;
/** The machine, process id and start time. In release 0.1, the random part of a media folder had six characters. */
const OWNER = /-([\da-f]{8})-(\d+)-(\d*)-(?:[\da-f]{16}|\w{6})\b/;

let self: WorkerIdentity | undefined;

function identity(): WorkerIdentity & { tag: string } {
  self ??= newIdentity(0);
  return { ...self, tag: hash('sha256', self.machine, 'hex').slice(0, 8) };
}

export class Drafts {
  readonly #prefix: string;
  readonly #suffix: string;

  constructor(prefix: string, suffix = '') {
    this.#prefix = prefix;
    this.#suffix = suffix;
  }

  newName(): string {
    const { tag, pid, processStart } = identity();
    return `${this.#prefix}-${tag}-${pid}-${processStart ?? ''}-${randomBytes(8).toString('hex')}${this.#suffix}`;
  }

  /** Release 0.1 gave its drafts no owner, only random digits. */
  includes(name: string): boolean {
    const middle = name.slice(this.#prefix.length, name.length - this.#suffix.length);
    const isOurs = middle.replace(OWNER, '') === '' || /^-[\da-f]{16}$/.test(middle);
    return isOurs && name === this.#prefix + middle + this.#suffix;
  }

  /** It never fails: what it leaves does no harm, and the next call tries again. */
  async clearAbandoned(folder: string): Promise<void> {
    for await (const { name } of await opendir(folder).catch(() => [])) {
      if (this.includes(name)) await removeIfAbandoned(join(folder, name));
    }
  }
}

/** Whether the process that made this draft still runs. Undefined if it cannot be seen from here. */
export function isInUse(name: string): boolean | undefined {
  const [, tag, pid, start] = OWNER.exec(name) ?? [];
  const own = identity();
  if (tag !== own.tag) return undefined;
  return !isKnownDead({ ...own, pid: Number(pid), processStart: start || null }, own);
}

async function lastWrittenAt(path: string): Promise<number> {
  const stats = await lstat(path);
  const inside = stats.isDirectory() ? await readdir(path) : [];
  let latest = stats.mtimeMs;
  for (const name of inside) latest = Math.max(latest, await lastWrittenAt(join(path, name)));
  return latest;
}

export async function removeIfAbandoned(path: string): Promise<void> {
  try {
    const isWanted = isInUse(basename(path)) ?? Date.now() - (await lastWrittenAt(path)) < ABANDONED_AFTER_MS;
    if (!isWanted) await rm(path, { recursive: true, force: true });
  } catch {
    // It is another user's, or has just gone.
  }
}
