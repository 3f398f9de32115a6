import { addAbortSignal } from 'node:stream';
import { type BodySource, withBody } from '../../store/read/bodies.ts';
import type { Folder } from '../export/folder.ts';
import type { MediaItem } from './item.ts';

const MANIFEST = 'manifest.jsonl';

/**
 * Writes each distinct file once, its renditions, and a manifest with a line for each URL. Names hold only hashes
 * and words of ours, so nothing that a site says can lead out of the folder. Files that are there are left alone.
 */
export async function writeMediaFolder(
  source: BodySource,
  items: AsyncIterable<MediaItem>,
  folder: Folder,
  signal?: AbortSignal,
): Promise<number> {
  async function save(name: string, size: number, hashOfBody: () => Promise<string>): Promise<string> {
    signal?.throwIfAborted();
    if ((await folder.sizeOf(name)) === size) return name;
    await withBody(source, await hashOfBody(), async (store, place) => {
      const { body } = await store.openBody(place);
      // A failure is met when the body is read, which may be after it happens.
      body.on('error', () => {});
      await folder.write(name, signal ? addAbortSignal(signal, body) : body).finally(() => body.destroy());
    });
    return name;
  }
  async function hashOfRendition(hash: string, name: string): Promise<string> {
    const query = 'SELECT content_hash AS hash FROM renditions WHERE hash = ? AND name = ?';
    return (await source.sql.get<{ hash: string }>(query, [hash, name]))?.hash ?? '';
  }
  let count = 0;
  async function* lines(): AsyncGenerator<Buffer> {
    for await (const item of items) {
      const { contentHash: hash, kind, extension, size } = item;
      const file = await save(`${kind}/${hash}.${extension}`, size, async () => hash);
      const renditions = [];
      for (const each of item.renditions) {
        const name = `renditions/${hash}-${each.name}`;
        renditions.push({ ...each, file: await save(name, each.size, () => hashOfRendition(hash, each.name)) });
      }
      count++;
      yield Buffer.from(`${JSON.stringify({ file, ...item, renditions })}\n`);
    }
  }
  await folder.write(MANIFEST, lines());
  return count;
}
