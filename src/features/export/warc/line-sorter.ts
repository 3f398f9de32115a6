import { createReadStream } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Drafts } from '../../../feature-support/drafts.ts';

const DRAFTS = new Drafts('treadlight-sort');
const MAX_HELD = 1024 * 1024;
const MAX_OPEN_RUNS = 32;
const WRITE_SIZE = 64 * 1024;

async function* readLines(path: string): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of createReadStream(path, 'utf8')) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
}

/** The lines with their line feeds, joined into pieces that are worth a write. */
export async function* inChunks(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let chunk = '';
  for await (const line of lines) {
    chunk += `${line}\n`;
    if (chunk.length < WRITE_SIZE) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

async function* merge(paths: readonly string[]): AsyncGenerator<string> {
  const readers = paths.map(readLines);
  try {
    const heads: (string | undefined)[] = [];
    for (const reader of readers) heads.push((await reader.next()).value);
    for (;;) {
      let least: string | undefined;
      let from = 0;
      for (const [index, head] of heads.entries()) {
        if (head !== undefined && (least === undefined || head < least)) [least, from] = [head, index];
      }
      if (least === undefined) return;
      yield least;
      heads[from] = (await readers[from]?.next())?.value;
    }
  } finally {
    await Promise.all(readers.map((reader) => reader.return(undefined)));
  }
}

/** Sorts any number of lines in bounded memory. Await each `add`, read `sorted` once, and always `close`. */
export class LineSorter {
  private readonly maxHeld: number;
  private readonly runs: string[] = [];
  private held: string[] = [];
  private heldLength = 0;
  private readonly folder: string;
  private runsMade = 0;

  /** Past `maxHeld` characters, lines go to sorted files in a folder of its own under `parent`. */
  constructor(maxHeld = MAX_HELD, parent = tmpdir()) {
    this.maxHeld = maxHeld;
    this.folder = join(parent, DRAFTS.newName());
  }

  async add(line: string): Promise<void> {
    this.held.push(line);
    this.heldLength += line.length;
    if (this.heldLength >= this.maxHeld) await this.spill();
  }

  async *sorted(): AsyncGenerator<string> {
    if (this.runs.length === 0) return yield* this.held.sort();
    await this.spill();
    while (this.runs.length > MAX_OPEN_RUNS) {
      const batch = this.runs.splice(0, MAX_OPEN_RUNS);
      await this.writeRun(merge(batch));
      await Promise.all(batch.map((path) => rm(path)));
    }
    yield* merge(this.runs);
  }

  async close(): Promise<void> {
    if (this.runsMade > 0) await rm(this.folder, { recursive: true, force: true });
  }

  private async spill(): Promise<void> {
    const lines = this.held.sort();
    this.held = [];
    this.heldLength = 0;
    await this.writeRun(lines);
  }

  private async writeRun(lines: AsyncIterable<string> | Iterable<string>): Promise<void> {
    if (this.runsMade === 0) {
      await DRAFTS.clearAbandoned(dirname(this.folder));
      await mkdir(this.folder, { mode: 0o700 });
    }
    const path = join(this.folder, String(this.runsMade++));
    await writeFile(path, inChunks(lines));
    this.runs.push(path);
  }
}
