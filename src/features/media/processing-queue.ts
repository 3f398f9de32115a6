import { invalidUsage } from '../../core/errors.ts';
import type { Database, Sql } from '../../store/database.ts';
import { recordsByKey } from '../../store/read/records.ts';
import type { UrlKey } from '../../store/read/url-keys.ts';
import type { DeadLetter, FilePosition, ProcessingQueue } from '../inspect/index.ts';
import { inState, readMediaQueue } from './tables/queue-state.ts';

interface DeadFile {
  hash: string;
  since: number;
  attempts: number;
  reason: string | null;
  detail: string | null;
}

const PAGE_ROWS = 200;
const DEAD_FILES = `SELECT hash, since, attempts, reason, detail FROM media_files
  WHERE ${inState('dead')} AND (since, hash) >= (?, HASH(?)) ORDER BY since, hash LIMIT ${PAGE_ROWS + 1}`;
const URLS_OF_FILE = `SELECT host, key FROM urls
  WHERE kind = 'media' AND content_hash IS NOT NULL AND content_hash = HASH(?) AND outcome <> 'dead'`;
const REQUEUE = `UPDATE media_files SET state = 'queued', since = NOW_MS, attempts = 0, reason = NULL, detail = NULL
  WHERE hash = HASH(?) AND state = 'dead'`;

/** The URLs whose files were downloaded and could not be processed, each with the outcome of the processing. */
async function* deadLetters(
  sql: Sql,
  isWanted: (url: string) => boolean,
  after: FilePosition = [0, '', ''],
): AsyncGenerator<[DeadLetter, FilePosition]> {
  const [, lastHash, lastUrl] = after;
  if (!/^([\da-f]{64})?$/.test(lastHash)) throw invalidUsage('The cursor is damaged. Pass "next" back as it came.');
  let first: Pick<DeadFile, 'since' | 'hash'> | undefined = { since: after[0], hash: lastHash };
  while (first) {
    const files: DeadFile[] = await sql.all<DeadFile>(DEAD_FILES, [first.since, first.hash]);
    for (const { since, hash, attempts, reason, detail } of files.slice(0, PAGE_ROWS)) {
      const records = await recordsByKey(sql, await sql.all<UrlKey>(URLS_OF_FILE, [hash]));
      const wanted = records.filter(({ url }) => isWanted(url) && (hash !== lastHash || url > lastUrl));
      for (const record of wanted.sort((a, b) => (a.url < b.url ? -1 : 1)))
        yield [{ ...record, outcome: 'dead', reason, attempts, detail }, [since, hash, record.url]];
    }
    first = files[PAGE_ROWS];
  }
}

async function retry(db: Database, isWanted: (url: string) => boolean): Promise<number> {
  let count = 0;
  for await (const [letter] of deadLetters(db, isWanted)) {
    await db.run(REQUEUE, [letter.contentHash]);
    count++;
  }
  if (count > 0) db.wake();
  return count;
}

export const processingQueue: ProcessingQueue = { count: readMediaQueue, deadLetters, retry };
