import { createReadStream } from 'node:fs';
import { mkdir, open, opendir, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { codeOf } from '../../core/errors.ts';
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

async function replaceFile(path: string, content: Buffer | AsyncIterable<Buffer>): Promise<void> {
  const temporary = temporaryBeside(path);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(temporary, content, { flag: 'wx' });
    await rename(temporary, path);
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
    read: (name, maxBytes) => buffer(createReadStream(join(root, name), { end: maxBytes - 1 })).catch(() => undefined),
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
