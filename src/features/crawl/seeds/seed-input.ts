import { createReadStream } from 'node:fs';
import { TreadlightError } from '../../../core/errors.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { whyUnreadable } from '../../../parse/user-files/lines.ts';
import type { Seed, SeedOptions } from '../types.ts';
import { readSeeds } from './seed-file.ts';
import { quoteSafely } from './seed-row.ts';
import { parseSeed, type SeedLine } from './seed-text.ts';

const BATCH = 2000;

export function seedLineOf(seed: Seed): SeedLine {
  const { url, priority = null } =
    typeof seed === 'object' && seed !== null && !(seed instanceof URL) ? seed : { url: seed };
  const line = parseSeed(String(url));
  if (!line) {
    throw new TreadlightError(
      'invalid-url',
      `${quoteSafely(String(url))} is no http or https URL. Write a seed like https://example.com/.`,
    );
  }
  if (priority !== null && !(Number.isFinite(priority) && priority > 0)) {
    throw new TreadlightError('invalid-seeds', `The priority of ${line.url} must be a number above 0.`);
  }
  return { ...line, priority };
}

async function* bytesOf(context: CrawlContext, path: string): AsyncGenerator<Buffer> {
  if (path.startsWith('s3://')) {
    const { readS3Object } = await import('../../../blobs/s3/objects.ts');
    return yield* await readS3Object(path, { endpoint: (await context.settings()).s3Endpoint ?? undefined });
  }
  try {
    yield* createReadStream(path);
  } catch (error) {
    const cause = whyUnreadable(error, 'a file');
    const hint = /^https?:\/\//i.test(path) ? 'is a URL. Give it without --seeds, or download it first' : cause;
    throw new TreadlightError('invalid-seeds', `The seed file ${path} ${hint}.`, { cause: error });
  }
}

/**
 * Gives `use` the typed seeds and then those of the files, in batches. It reads the start of every file first,
 * so that one which is missing or unusable is refused before anything changes.
 */
export async function withSeeds<T>(
  context: CrawlContext,
  typed: SeedLine[],
  files: SeedOptions['files'],
  use: (batches: AsyncIterable<SeedLine[]>) => Promise<T>,
): Promise<T> {
  const warn = (message: string): void => context.notify({ level: 'warning', code: 'seed-line', message });
  const readers = (files ?? []).map((file) =>
    typeof file === 'string'
      ? readSeeds(bytesOf(context, file), { name: file, warn })
      : readSeeds(file, { name: 'The input', warn }),
  );
  const starts: SeedLine[][] = [];
  async function* batches(): AsyncGenerator<SeedLine[]> {
    for (let i = 0; i < typed.length; i += BATCH) yield typed.slice(i, i + BATCH);
    for (const reader of readers) {
      yield starts.shift() as SeedLine[];
      yield* reader;
    }
  }
  try {
    for (const reader of readers) starts.push((await reader.next()).value ?? []);
    return await use(batches());
  } finally {
    await Promise.allSettled(readers.map((reader) => reader.return(undefined)));
  }
}
