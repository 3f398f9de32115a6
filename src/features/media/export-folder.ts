import { addAbortSignal } from 'node:stream';
import { invalidUsage } from '../../core/errors.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { type BodySource, withBody } from '../../store/read/bodies.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { urlFilterOf } from '../../store/read/selection.ts';
import { type ExportRequest, type Folder, type Written, writeFolder } from '../export/index.ts';
import { listMedia, streamMedia } from './list.ts';

const MANIFEST = 'manifest.jsonl';

/**
 * Writes each distinct file once, its renditions, and a manifest with a line for each URL. Names hold only hashes
 * and words of ours, so nothing that a site says can lead out of the folder. Files that are there are left alone.
 */
async function writeFiles(source: BodySource, folder: Folder, options: ExportRequest) {
  const { host, unique, signal, byPurpose } = options;
  const allows = urlFilterOf(options);
  async function save(name: string, size: number, hashOfBody: () => Promise<string>): Promise<string> {
    signal?.throwIfAborted();
    if ((await folder.sizeOf(name)) === size) return name;
    await withBody(source, await hashOfBody(), async (store, location) => {
      const { body } = await store.openBody(location);
      // A failure is met when the body is read, which may be after it happens.
      body.on('error', () => {});
      await folder.write(name, signal ? addAbortSignal(signal, body) : body).finally(() => body.destroy());
    });
    return name;
  }
  async function hashOfRendition(hash: string, name: string): Promise<string> {
    const query = 'SELECT content_hash AS hash FROM renditions WHERE hash = HASH(?) AND name = ?';
    return (await source.sql.get<{ hash: string }>(query, [hash, name]))?.hash ?? '';
  }
  async function isLeftOut(url: string): Promise<boolean> {
    const row = byPurpose && (await rowByUrl(source.sql, url));
    return byPurpose !== undefined && (await byPurpose.keep(row ? [row] : [], Boolean(unique))).length === 0;
  }
  let count = 0;
  async function* lines(): AsyncGenerator<Buffer> {
    for await (const item of streamMedia(source.sql, { host, unique: unique && !byPurpose })) {
      if (!allows(item.url) || (await isLeftOut(item.url))) continue;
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
  return { records: count };
}

export async function exportMedia(context: CrawlContext, options: ExportRequest): Promise<Written> {
  const other = (['all', 'outcome', 'since', 'until', 'cycle'] as const).find((name) => options[name]);
  if (other)
    throw invalidUsage(`--${other} does not go with --format media. Use --host, --include, --exclude or --unique.`);
  const source = await bodySourceOf(context);
  // The filter is checked before the folder is made.
  await listMedia(source.sql, { host: options.host, limit: 1 });
  urlFilterOf(options);
  return writeFolder(context, options, (folder) => writeFiles(source, folder, options));
}
