import { closeSync, existsSync, mkdirSync, openSync, readSync, renameSync, writeFileSync } from 'node:fs';
import { mkdir, open, opendir, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { codeOf, orNull } from '../../core/errors.ts';
import { removeIfAbandoned } from '../../feature-support/drafts.ts';
import { EXPORT_DRAFTS, temporaryBeside, writeFailure } from './destination.ts';

/** Where an export of many files goes. Names have `/` between their parts. A file that cannot be read counts as absent. */
export interface Folder {
  sizeOf(name: string): Promise<number | undefined>;
  /** The start of the file. */
  read(name: string, maxBytes: number): Promise<Buffer | undefined>;
  /** The whole file. Read it to its end. */
  open(name: string): Promise<AsyncIterable<Buffer> | undefined>;
  /** The file appears only once it is whole. */
  write(name: string, content: Buffer | AsyncIterable<Buffer>): Promise<void>;
  /** Files may be removed along the way. */
  names(): AsyncIterable<string>;
  remove(name: string): Promise<void>;
  close(): void;
}

// An export has many small files. For those, a call's trip to the thread pool would cost several times what it does.
const SMALL_FILE_BYTES = 1024 * 1024;

function readStart(path: string, maxBytes: number): Buffer | undefined {
  if (!existsSync(path)) return undefined;
  const fd = openSync(path, 'r');
  try {
    const start = Buffer.allocUnsafe(maxBytes);
    return start.subarray(0, readSync(fd, start));
  } finally {
    closeSync(fd);
  }
}

async function replaceFile(path: string, content: Buffer | AsyncIterable<Buffer>): Promise<void> {
  const temporary = temporaryBeside(path);
  try {
    if (!existsSync(dirname(path))) mkdirSync(dirname(path), { recursive: true });
    if (Buffer.isBuffer(content) && content.length <= SMALL_FILE_BYTES)
      writeFileSync(temporary, content, { flag: 'wx' });
    else await writeFile(temporary, content, { flag: 'wx' });
    renameSync(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    // Any error but a system error came from the content.
    throw /^E[A-Z]+$/.test(codeOf(error)) ? writeFailure(path, error) : error;
  }
}

/** Makes the folder, and removes the temporary files of killed exports. Its listing follows no links and leaves hidden folders out. */
export async function openLocalFolder(root: string): Promise<Folder> {
  await mkdir(root, { recursive: true }).catch((error: unknown) => {
    throw writeFailure(root, error);
  });
  async function* names(under = ''): AsyncGenerator<string> {
    for await (const entry of await opendir(join(root, under)).catch(() => [])) {
      if (entry.isFile()) yield `${under}${entry.name}`;
      else if (entry.isDirectory() && !entry.name.startsWith('.')) yield* names(`${under}${entry.name}/`);
    }
  }
  for await (const name of names()) {
    if (EXPORT_DRAFTS.includes(basename(name))) await removeIfAbandoned(join(root, name));
  }
  return {
    sizeOf: async (name) => (await stat(join(root, name)).catch(() => undefined))?.size,
    read: async (name, maxBytes) => orNull(() => readStart(join(root, name), maxBytes)) ?? undefined,
    open: async (name) => (await open(join(root, name)).catch(() => undefined))?.createReadStream(),
    write: (name, content) => replaceFile(join(root, name), content),
    names,
    async remove(name) {
      await rm(join(root, name), { force: true });
      // This fails, as it should, unless the folder is empty.
      for (let up = dirname(name); up !== '.'; up = dirname(up)) await rmdir(join(root, up)).catch(() => {});
    },
    close() {},
  };
}
