import { MAX_URL_LENGTH } from '../../core/limits.ts';
import { readAhead } from '../../core/read-ahead.ts';
import { mapBodies } from '../../feature-support/body-tasks/map-bodies.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { escapedJson } from './escaped-json.ts';
import { extrasReader, NO_TEXT } from './extras.ts';
import type { Folder } from './folder.ts';
import { markdownPath } from './markdown-path.ts';
import { writeFolder } from './output.ts';
import { recordsFor } from './records.ts';
import type { ExportRequest, Written } from './types.ts';

type MarkdownPage = Partial<Record<(typeof FRONT_MATTER)[number], string | null>> & { url: string; markdown: string };

/** Nothing here changes when an unchanged page is fetched again. */
const FRONT_MATTER = [
  'url',
  'title',
  'description',
  'author',
  'publishedAt',
  'language',
  'canonical',
  'changedAt',
] as const;
const SIGNATURE = '---\ngenerator: treadlight\n';

/** A JSON string is a YAML string, which no reader takes for a number, a date or a tag. */
function fileOf(page: MarkdownPage): Buffer {
  const lines = FRONT_MATTER.map((name) => (page[name] ? `${name}: ${escapedJson(page[name])}\n` : ''));
  return Buffer.from(`${SIGNATURE}${lines.join('')}---\n\n${page.markdown}`);
}

/** Writes a file for each page, at `markdownPath`. A file that would not change is not touched. */
export async function writeMarkdownFolder(
  pages: AsyncIterable<MarkdownPage>,
  folder: Folder,
): Promise<{ written: number; unchanged: number }> {
  const counts = { written: 0, unchanged: 0 };
  async function* files(): AsyncGenerator<{ name: string; bytes: Buffer; size: number }> {
    for await (const page of pages) {
      const bytes = fileOf(page);
      yield { name: markdownPath(page.url), bytes, size: bytes.length };
    }
  }
  // On S3 a file takes two round trips, so a few are under way at once.
  const writes = readAhead(files(), async ({ name, bytes, size }) => {
    if ((await folder.read(name, size + 1))?.equals(bytes)) return 'unchanged';
    await folder.write(name, bytes);
    return 'written';
  });
  for await (const outcome of writes) counts[outcome]++;
  return counts;
}

/** The URL that a file was written for: it starts with our signature, and is exactly where that URL's file belongs. */
async function urlOfOwnFile(folder: Folder, name: string): Promise<string | undefined> {
  const head = name.endsWith('.md') ? (await folder.read(name, 4 * MAX_URL_LENGTH))?.toString() : undefined;
  const start = `${SIGNATURE}url: `;
  if (!head?.startsWith(start)) return undefined;
  try {
    const url: string = JSON.parse(head.slice(start.length, head.indexOf('\n', start.length)));
    return markdownPath(url) === name.normalize('NFC').toLowerCase() ? url : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Removes our files whose URL `isGone` says has left the corpus, and gives their number.
 * Asking for each file keeps memory flat, and lets a filtered export leave other pages alone.
 */
export async function pruneMarkdownFolder(folder: Folder, isGone: (url: string) => Promise<boolean>): Promise<number> {
  let removed = 0;
  for await (const name of folder.names()) {
    const url = await urlOfOwnFile(folder, name);
    if (url === undefined || !(await isGone(url))) continue;
    await folder.remove(name);
    removed++;
  }
  return removed;
}

export async function exportMarkdown(context: CrawlContext, options: ExportRequest): Promise<Written> {
  const source = await bodySourceOf(context);
  const { content, omit, linkTargets } = options;
  const extras = extrasReader(source, { with: ['markdown', 'author', 'publishedAt'], content, omit, linkTargets });
  const records = await recordsFor(context, { ...options, all: false, unique: true });
  const limitsOf = limitNotices(context.notify);
  async function* pages(): AsyncGenerator<MarkdownPage> {
    for await (const { markdown, ...record } of mapBodies(context, records, extras.add, options)) {
      if (typeof markdown === 'string') yield { ...record, markdown };
      else if (record.hasContent) limitsOf(record.url)(NO_TEXT);
    }
  }
  // A URL that this store never knew came from another store's export, and is left alone.
  const isGone = async (url: string): Promise<boolean> => {
    options.signal?.throwIfAborted();
    const row = await rowByUrl(source.sql, url);
    if (row === undefined) return false;
    const { byPurpose } = options;
    if (byPurpose && (await byPurpose.check([row]))[0] === null) return true;
    return row.content_hash === null || (row.duplicate_of !== null && !byPurpose?.standsIn(row));
  };
  return writeFolder(context, options, async (folder) => {
    const { written, unchanged } = await writeMarkdownFolder(pages(), folder);
    extras.warnOfUnmatched();
    const pruned = options.prune ? await pruneMarkdownFolder(folder, isGone) : 0;
    return { records: written + unchanged, markdown: { written, unchanged, pruned } };
  });
}
