import { mkdir, open, opendir, readFile, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { MAX_URL_LENGTH } from '../../model/limits.ts';
import { temporaryBeside, writeFailure } from './destination.ts';
import { escapedJson } from './escaped-json.ts';
import { markdownPath } from './markdown-path.ts';

export interface MarkdownPage {
  url: string;
  markdown: string;
  title?: string | null;
  description?: string | null;
  language?: string | null;
  canonical?: string | null;
  changedAt?: string | null;
}

/** Nothing here changes when an unchanged page is fetched again. */
const FRONT_MATTER = ['url', 'title', 'description', 'language', 'canonical', 'changedAt'] as const;
const SIGNATURE = '---\ngenerator: treadlight\n';

/** A JSON string is a YAML string, which no reader takes for a number, a date or a tag. */
function fileOf(page: MarkdownPage): Buffer {
  const lines = FRONT_MATTER.map((name) => (page[name] ? `${name}: ${escapedJson(page[name])}\n` : ''));
  return Buffer.from(`${SIGNATURE}${lines.join('')}---\n\n${page.markdown}`);
}

async function replaceFile(path: string, bytes: Buffer): Promise<void> {
  const temporary = temporaryBeside(path);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(temporary, bytes, { flag: 'wx' });
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw writeFailure(path, error);
  }
}

/** Writes a file for each page, at `markdownPath`. A file that would not change is not touched. */
export async function writeMarkdownFolder(
  pages: AsyncIterable<MarkdownPage> | Iterable<MarkdownPage>,
  folder: string,
): Promise<{ written: number; unchanged: number }> {
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw writeFailure(folder, error);
  });
  const counts = { written: 0, unchanged: 0 };
  for await (const page of pages) {
    const path = join(folder, markdownPath(page.url));
    const bytes = fileOf(page);
    const isUnchanged = (await readFile(path).catch(() => undefined))?.equals(bytes);
    if (!isUnchanged) await replaceFile(path, bytes);
    counts[isUnchanged ? 'unchanged' : 'written']++;
  }
  return counts;
}

/** The URL that a file was written for: it bears our signature, and lies just where that URL's file belongs. */
async function urlOfOwnFile(folder: string, relative: string): Promise<string | undefined> {
  const file = await open(join(folder, relative)).catch(() => undefined);
  if (!file) return undefined;
  try {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(4 * MAX_URL_LENGTH) });
    const head = buffer.toString('utf8', 0, bytesRead);
    const start = `${SIGNATURE}url: `;
    if (!head.startsWith(start)) return undefined;
    const url: string = JSON.parse(head.slice(start.length, head.indexOf('\n', start.length)));
    return markdownPath(url) === relative.normalize('NFC').toLowerCase() ? url : undefined;
  } catch {
    return undefined;
  } finally {
    await file.close();
  }
}

/**
 * Removes our files whose URL `isGone` says has left the corpus, and the folders that this empties; gives their number.
 * Asking for each file keeps memory flat, and lets a filtered export leave other pages alone. Links are not followed.
 */
export async function pruneMarkdownFolder(
  folder: string,
  isGone: (url: string) => boolean | Promise<boolean>,
): Promise<number> {
  const prune = async (under: string): Promise<number> => {
    let removed = 0;
    const entries = await opendir(join(folder, under)).catch(() => []);
    for await (const entry of entries) {
      const relative = under ? `${under}/${entry.name}` : entry.name;
      if (entry.isDirectory() && !entry.name.startsWith('.')) removed += await prune(relative);
      const url = entry.isFile() && entry.name.endsWith('.md') ? await urlOfOwnFile(folder, relative) : undefined;
      if (url === undefined || !(await isGone(url))) continue;
      await rm(join(folder, relative), { force: true });
      removed++;
    }
    // This fails, as it should, unless the folder is empty.
    if (under && removed > 0) await rmdir(join(folder, under)).catch(() => {});
    return removed;
  };
  return prune('');
}
