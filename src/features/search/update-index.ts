import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from '../../store/database.ts';
import { type Entry, writeEntries } from './tables/entries.ts';
import { queueChanges } from './tables/follow.ts';
import { claimIndexTasks, type IndexTask, lastIndexTask, oldestIndexTasks } from './tables/queue.ts';

const TASKS_AT_ONCE = 200;
/** A transaction holds about this much text, so that a crawl on SQLite never waits long for its turn to write. */
const TEXT_PER_WRITE = 1_000_000;

export interface IndexUpdate {
  db: Database;
  read(tasks: readonly IndexTask[]): AsyncIterable<Entry>;
  /** Also do what others have claimed, and may have died with. Then the index is current at the end. */
  thorough: boolean;
  signal: AbortSignal;
  /** Called with 0 when there is work, and then with the number of URLs in each write. */
  onProgress?(urls: number): Promise<void>;
}

async function runIndexTasks(
  { db, read, signal, onProgress }: IndexUpdate,
  tasks: readonly IndexTask[],
): Promise<void> {
  let entries: Entry[] = [];
  let length = 0;
  let left = tasks.length;
  for await (const entry of read(tasks)) {
    entries.push(entry);
    length += entry.document?.words.length ?? 0;
    if (--left === 0 || length >= TEXT_PER_WRITE) {
      await writeEntries(db, entries);
      await onProgress?.(entries.length);
      [entries, length] = [[], 0];
    }
    await nextTurn();
    signal.throwIfAborted();
  }
}

/** Indexes what changed before the call. Any number of processes may do so at once, and they share the work. */
export async function updateIndex(update: IndexUpdate): Promise<void> {
  const { db, signal } = update;
  for await (const _ of queueChanges(db)) {
    await nextTurn();
    signal.throwIfAborted();
  }
  const last = await lastIndexTask(db);
  if (last === 0) return;
  await update.onProgress?.(0);
  for (;;) {
    let tasks = await claimIndexTasks(db, last, TASKS_AT_ONCE);
    if (tasks.length === 0 && update.thorough) tasks = await oldestIndexTasks(db, last, TASKS_AT_ONCE);
    if (tasks.length === 0) return;
    await runIndexTasks(update, tasks);
  }
}
