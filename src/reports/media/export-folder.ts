import { createWriteStream } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf, messageOf, TreadlightError } from '../../model/errors.ts';
import { type BodySource, withBody } from '../bodies.ts';
import type { MediaItem } from './item.ts';

const MANIFEST = 'manifest.jsonl';

function folderError(error: unknown, folder: string): unknown {
  if (error instanceof TreadlightError || !/^E[A-Z]+$/.test(codeOf(error))) return error;
  const code = ['ENOSPC', 'EDQUOT'].includes(codeOf(error)) ? 'storage-full' : 'invalid-usage';
  return new TreadlightError(code, `Cannot write to ${folder} (${messageOf(error)}). Name another folder with --out.`);
}

/** The file appears only once it is whole. */
async function writeWhole(path: string, chunks: AsyncIterable<Buffer | string>, signal?: AbortSignal): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await pipeline(chunks, createWriteStream(partial), { signal });
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

/**
 * Writes each distinct file once, its renditions, and a manifest with a line for each URL. Names hold only hashes
 * and words of ours, so nothing that a site says can lead out of the folder. Files that are there are left alone.
 */
export async function writeMediaFolder(
  source: BodySource,
  items: AsyncIterable<MediaItem>,
  folder: string,
  signal?: AbortSignal,
): Promise<number> {
  async function save(name: string, size: number, hashOfBody: () => Promise<string>): Promise<string> {
    const path = join(folder, name);
    if ((await stat(path).catch(() => null))?.size === size) return name;
    await mkdir(dirname(path), { recursive: true });
    await withBody(source, await hashOfBody(), async (store, place) =>
      writeWhole(path, (await store.openBody(place)).body, signal),
    );
    return name;
  }
  async function hashOfRendition(hash: string, name: string): Promise<string> {
    const query = 'SELECT content_hash AS hash FROM renditions WHERE hash = ? AND name = ?';
    return (await source.sql.get<{ hash: string }>(query, [hash, name]))?.hash ?? '';
  }
  let count = 0;
  async function* lines(): AsyncGenerator<string> {
    for await (const item of items) {
      const { contentHash: hash, kind, extension, size } = item;
      const file = await save(`${kind}/${hash}.${extension}`, size, async () => hash);
      const renditions = [];
      for (const each of item.renditions) {
        const name = `renditions/${hash}-${each.name}`;
        renditions.push({ ...each, file: await save(name, each.size, () => hashOfRendition(hash, each.name)) });
      }
      count++;
      yield `${JSON.stringify({ file, ...item, renditions })}\n`;
    }
  }
  try {
    await mkdir(folder, { recursive: true });
    await writeWhole(join(folder, MANIFEST), lines(), signal);
  } catch (error) {
    throw folderError(error, folder);
  }
  return count;
}
