// Writes a folder that a browser opens from disk: every URL gets its path first, and then the files are written.
import { createHash } from 'node:crypto';
import { invalidUsage } from '../../../core/errors.ts';
import { readAhead } from '../../../core/read-ahead.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { bodySourceOf } from '../../../feature-support/pages.ts';
import { limitNotices } from '../../../parse/dom/limit-notices.ts';
import type { BodySource } from '../../../store/read/bodies.ts';
import { rowByUrl } from '../../../store/read/records.ts';
import { type Selection, selectedRows, selectionOf, urlFilterOf, withContent } from '../../../store/read/selection.ts';
import { type ExportRequest, type Folder, type Written, writeFolder } from '../../export/index.ts';
import { noteIfNoAssets } from '../no-assets.ts';
import { contentOf, ENTRY_SIGNATURE, entryPage, type FileContent } from './contents.ts';
import { FILE_LIST, type ListedFile, lineOf, listedFiles } from './file-list.ts';
import { Locator } from './locator.ts';
import { ENTRY_PAGE } from './names.ts';
import { Plan } from './plan.ts';

const MAX_ENTRY_LINKS = 1000;

interface Mirror {
  source: BodySource;
  plan: Plan;
  selection: Selection;
  options: ExportRequest;
  folder: Folder;
}

/** Paths are given out over the whole crawl, so that they are the same under any filter. */
async function fillPlan(
  { sql }: BodySource,
  plan: Plan,
  selection: Selection,
  { cycle, signal }: ExportRequest,
): Promise<void> {
  for await (const rows of selectedRows(sql, withContent(await selectionOf(sql, { all: true, cycle }, 0)))) {
    signal?.throwIfAborted();
    for (const row of rows) plan.add(row);
  }
  await plan.resolveCollisions();
  for await (const rows of selectedRows(sql, withContent(selection))) {
    signal?.throwIfAborted();
    for (const file of rows.flatMap(({ key }) => plan.fileOf(key) ?? [])) plan.include(file);
  }
}

async function hashOfAll(chunks: AsyncIterable<Buffer> | Iterable<Buffer> = []): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}

/** Resolves to whether it wrote. */
async function writeIfChanged(folder: Folder, path: string, content: FileContent): Promise<boolean> {
  const isSame =
    (await folder.sizeOf(path)) === content.size && (await hashOfAll(await folder.open(path))) === content.hash;
  if (!isSame) await content.writeTo(folder, path);
  return !isSame;
}

async function writeFiles({
  source,
  plan,
  selection,
  options,
  folder,
}: Mirror): Promise<{ written: number; unchanged: number }> {
  const locator = new Locator(source.sql, plan, selection, urlFilterOf({ exclude: options.exclude ?? [] }));
  const limitsOf = limitNotices(source.notify);
  const counts = { written: 0, unchanged: 0 };
  // The files that were being written when the list ran out may have added assets to it.
  for (let done = -1; done < counts.written + counts.unchanged; ) {
    done = counts.written + counts.unchanged;
    const writes = readAhead(plan.included(done), async (file) => {
      options.signal?.throwIfAborted();
      return writeIfChanged(folder, file.path, await contentOf(source, locator, file, limitsOf(file.url)));
    });
    for await (const wasWritten of writes) counts[wasWritten ? 'written' : 'unchanged']++;
  }
  return counts;
}

/** A URL that this store never knew came from another store's export, and one that a filter left out is not gone. */
async function isStale({ source, plan, options }: Mirror, { path, url }: ListedFile): Promise<boolean> {
  const row = await rowByUrl(source.sql, url);
  return (
    row !== undefined && (plan.fileOf(row.key)?.path !== path || (await options.byPurpose?.check([row]))?.[0] === null)
  );
}

/** Resolves to how many files it removed. It goes before the writing, since a new folder may need the name of an old file. */
async function prune(mirror: Mirror): Promise<number> {
  const { plan, folder, options } = mirror;
  let removed = 0;
  for await (const file of listedFiles(folder)) {
    options.signal?.throwIfAborted();
    const isInTheWay = plan.hasFolder(file.path) || plan.hasFileAbove(file.path);
    if (plan.includesPath(file.path) || !(isInTheWay || (options.prune && (await isStale(mirror, file))))) continue;
    if ((await folder.sizeOf(file.path)) === undefined) continue;
    await folder.remove(file.path);
    removed++;
  }
  return removed;
}

async function writeFileList({ plan, folder }: Mirror): Promise<void> {
  async function* lines(): AsyncGenerator<Buffer> {
    for await (const file of listedFiles(folder))
      if (!plan.includesPath(file.path) && !plan.hasFolder(file.path) && (await folder.sizeOf(file.path)) !== undefined)
        yield lineOf(file);
    for (const file of plan.included()) yield lineOf(file);
  }
  if ((await hashOfAll(lines())) !== (await hashOfAll(await folder.open(FILE_LIST))))
    await folder.write(FILE_LIST, lines());
}

async function writeEntryPage({ plan, folder }: Mirror): Promise<void> {
  const start = await folder.read(ENTRY_PAGE, ENTRY_SIGNATURE.length);
  if (start === undefined || start.toString() === ENTRY_SIGNATURE)
    await writeIfChanged(folder, ENTRY_PAGE, entryPage(plan.firstPages(MAX_ENTRY_LINKS)));
}

export async function exportMirror(context: CrawlContext, options: ExportRequest): Promise<Written> {
  if (options.unique) throw invalidUsage('--unique does not go with --format mirror, whose links need every page.');
  const source = await bodySourceOf(context);
  // With a purpose, an asset comes only with a page that uses it, since it may belong to one that is left out.
  const all = options.purpose === undefined;
  const selection = await selectionOf(source.sql, { ...options, all }, context.clock.now());
  return writeFolder(context, options, async (folder) => {
    const plan = await Plan.open(context.drivers);
    try {
      const mirror: Mirror = { source, plan, selection, options, folder };
      await fillPlan(source, plan, selection, options);
      const pruned = await prune(mirror);
      const { written, unchanged } = await writeFiles(mirror);
      await writeFileList(mirror);
      await writeEntryPage(mirror);
      await noteIfNoAssets(context);
      return { records: written + unchanged, mirror: { written, unchanged, pruned } };
    } finally {
      plan.close();
    }
  });
}
