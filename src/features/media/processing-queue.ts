import type { CrawlRecord } from '../../core/record.ts';
import type { Database, Sql } from '../../store/database.ts';
import { recordsByKey } from '../../store/read/records.ts';
import { itemsOf, type RecordFilter } from '../../store/read/selection.ts';
import { hostnameOf, type UrlKey } from '../../store/read/url-keys.ts';
import type { DeadLetter, ProcessingQueue } from '../inspect/index.ts';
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
  WHERE ${inState('dead')} AND (since, hash) > (?, HASH(?)) ORDER BY since, hash LIMIT ${PAGE_ROWS}`;
const URLS_OF_FILE = `SELECT host, key FROM urls
  WHERE kind = 'media' AND content_hash IS NOT NULL AND content_hash = HASH(?) AND outcome <> 'dead' ORDER BY host, key`;
const REQUEUE = `UPDATE media_files SET state = 'queued', since = NOW_MS, attempts = 0, reason = NULL, detail = NULL
  WHERE hash = HASH(?) AND state = 'dead'`;

/** The URLs whose files were downloaded and could not be processed, each with the outcome of the processing. */
async function* deadLetters(sql: Sql, filter: Pick<RecordFilter, 'host' | 'cycle'>): AsyncGenerator<DeadLetter> {
  const hostnames = itemsOf(filter.host).map(hostnameOf);
  const isWanted = ({ host, cycle }: CrawlRecord): boolean =>
    (hostnames.length === 0 || hostnames.includes(host)) && (filter.cycle === undefined || filter.cycle === cycle);
  let after: Pick<DeadFile, 'since' | 'hash'> | undefined = { since: 0, hash: '' };
  while (after) {
    const files: DeadFile[] = await sql.all<DeadFile>(DEAD_FILES, [after.since, after.hash]);
    for (const { hash, attempts, reason, detail } of files) {
      const records = await recordsByKey(sql, await sql.all<UrlKey>(URLS_OF_FILE, [hash]));
      for (const record of records.filter(isWanted)) yield { ...record, outcome: 'dead', reason, attempts, detail };
    }
    after = files[PAGE_ROWS - 1];
  }
}

async function retry(db: Database, { host, url }: { host?: string; url?: string }): Promise<number> {
  let count = 0;
  for await (const letter of deadLetters(db, { host })) {
    if (url !== undefined && letter.url !== url) continue;
    await db.run(REQUEUE, [letter.contentHash]);
    count++;
  }
  if (count > 0) db.wake();
  return count;
}

export const processingQueue: ProcessingQueue = { count: readMediaQueue, deadLetters, retry };
