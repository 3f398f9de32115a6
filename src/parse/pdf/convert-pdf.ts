import { hash } from 'node:crypto';
import { BoundedProcess, type JobLimits, LimitError } from '../../core/child-process/bounded-process.ts';
import { messageOf } from '../../core/errors.ts';
import type { Conversion, Job } from './types.ts';

/** Node runs only the built file, and this path finds it from `src/` and from `dist/`. */
const ENTRY = new URL('../../../dist/parse/pdf/pdf-entry.js', import.meta.url);
const MAX_MEMORY_MB = 1000;
const TIME_LIMIT_MS = 60_000;
/** It leaves time to lay out the pages so far, so that a long file loses only its end. */
const READING_MS = 48_000;
const MAX_CACHED_LENGTH = 16_000_000;
const MAX_CACHED_FILES = 500;

/** One for the whole program, so that PDFs take one core at most. */
const pdfProcess = new BoundedProcess<Job, Conversion>(ENTRY, MAX_MEMORY_MB);

/** By the file's hash, the oldest first. The crawl, a hook and the search index read a file soon after one another. */
const cache = new Map<string, { conversion: Conversion; length: number }>();
let cachedLength = 0;

function remember(key: string, conversion: Conversion): Conversion {
  const length = conversion.pages.reduce((sum, page) => sum + page.length, conversion.head.length);
  cachedLength += length - (cache.get(key)?.length ?? 0);
  cache.set(key, { conversion, length });
  for (const [oldKey, old] of cache) {
    if (cachedLength <= MAX_CACHED_LENGTH && cache.size <= MAX_CACHED_FILES) break;
    cache.delete(oldKey);
    cachedLength -= old.length;
  }
  return conversion;
}

/** Whatever a file does to the process that reads it comes back as a `problem`. It throws only the signal's reason. */
export async function convertPdf(file: Buffer, limits: Omit<JobLimits, 'timeLimitMs'> = {}): Promise<Conversion> {
  const key = hash('sha256', file);
  const cached = cache.get(key);
  if (cached) return cached.conversion;
  try {
    return remember(
      key,
      await pdfProcess.run({ file, readingMs: READING_MS }, { ...limits, timeLimitMs: TIME_LIMIT_MS }),
    );
  } catch (error) {
    limits.signal?.throwIfAborted();
    const cause = error instanceof LimitError ? error.message : `failed (${messageOf(error).slice(0, 200)})`;
    const detail = `reading this PDF ${cause}, so it has no text`;
    const conversion: Conversion = { head: '', pages: [], problem: { reason: 'too-complex', detail } };
    // Another failure may not be the file's fault.
    return error instanceof LimitError ? remember(key, conversion) : conversion;
  }
}
