import { sleep } from '../../core/clock.ts';
import { codeOf, invalidUsage, TreadlightError } from '../../core/errors.ts';
import type { Purpose } from '../../core/purposes.ts';
import { readAhead } from '../../core/read-ahead.ts';
import { readOption, wholeNumber } from '../../core/settings/setting-values.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { latestCursor, readChanges } from '../../store/feed/changes.ts';
import { decodedBody, readResponse } from '../../store/read/bodies.ts';
import { PurposeFilter } from '../../store/read/purpose-filter.ts';
import { extrasAdder } from './change-extras.ts';
import { changeRecords } from './change-records.ts';
import { acknowledge, moveConsumer, positionOf } from './consumers.ts';
import { outageRetry } from './outage.ts';
import type { Change, ChangePage, ChangesOptions, FeedChange, FeedOptions } from './types.ts';

const BATCH_CHANGES = 500;
const POLL_MS = 250;

function checkedConsumer(name: unknown): string {
  if (typeof name === 'string' && /^\P{Cc}{1,500}$/u.test(name) && name.trim() !== '') return name;
  throw invalidUsage('--consumer takes a name of one line and at most 500 characters.');
}

/** A cursor past the end would make its reader skip what comes next. */
async function checkedCursor(context: CrawlContext, flag: string, given: number | string): Promise<number> {
  const cursor = given === 'latest' ? null : readOption(flag, given, wholeNumber(0));
  if (cursor === 0) return 0;
  const latest = await latestCursor(await context.database());
  if (cursor === null || cursor <= latest) return cursor ?? latest;
  const message = `The feed ends at cursor ${latest}, before ${cursor}. Give a cursor from this store, or 0 for the start.`;
  throw invalidUsage(message);
}

const filterFor = async (context: CrawlContext, purpose: Purpose | undefined): Promise<PurposeFilter | undefined> =>
  purpose === undefined ? undefined : new PurposeFilter(await bodySourceOf(context), purpose);

function withMethods(context: CrawlContext, change: Change, ack: () => Promise<void>): FeedChange {
  const body = async (): Promise<Buffer> => {
    if (change.contentHash) return decodedBody(await readResponse(await bodySourceOf(context), change.contentHash));
    throw new TreadlightError('not-found', `${change.url} was removed, and has no body. Check hasContent first.`);
  };
  return Object.defineProperties(change, { ack: { value: ack }, body: { value: body } }) as FeedChange;
}

export async function* readFeed(context: CrawlContext, options: FeedOptions): AsyncGenerator<FeedChange, void> {
  const consumer = options.consumer === undefined ? null : checkedConsumer(options.consumer);
  const db = await context.database();
  const addExtras = await extrasAdder(context, options);
  const byPurpose = await filterFor(context, options.purpose);
  let after = consumer === null ? 0 : await positionOf(db, consumer);
  if (options.after !== undefined) after = await checkedCursor(context, '--after', options.after);
  // Without a fixed end, busy workers would keep a reader that does not follow from ever finishing.
  const end = options.follow ? Number.POSITIVE_INFINITY : await latestCursor(db);
  const { stopped, retry } = outageRetry(context, options);
  const ack = async (cursor: number): Promise<void> => {
    if (consumer !== null) await retry(() => acknowledge(db, consumer, cursor));
  };

  try {
    for (let isNew = true; !stopped.aborted; ) {
      const rows = await retry(() => readChanges(db, after, BATCH_CHANGES));
      const records = await retry(() => changeRecords(db, rows, byPurpose));
      for await (const change of readAhead(records, (record) => retry(() => addExtras(record)))) {
        if (stopped.aborted) return;
        isNew = true;
        yield withMethods(context, change, () => ack(change.cursor));
      }
      after = rows.at(-1)?.cursor ?? after;
      if (rows.length === BATCH_CHANGES && after < end) continue;
      if (isNew) await options.onCaughtUp?.();
      isNew = false;
      if (!options.follow) return;
      await sleep(context.clock, POLL_MS, stopped);
    }
  } catch (error) {
    if (!stopped.aborted || !['store-unavailable', 'closed'].includes(codeOf(error))) throw error;
  }
}

export async function readPage(context: CrawlContext, options: ChangesOptions): Promise<ChangePage> {
  const limit = readOption('limit', options.limit ?? 100, wholeNumber(1, 10_000));
  const db = await context.database();
  const addExtras = await extrasAdder(context, options);
  const after = await checkedCursor(context, 'after', options.after ?? 0);
  const byPurpose = await filterFor(context, options.purpose);
  const found = await readChanges(db, after, limit + 1);
  const rows = found.slice(0, limit);
  const changes: Change[] = [];
  for await (const change of readAhead(await changeRecords(db, rows, byPurpose), addExtras)) changes.push(change);
  return { changes, cursor: rows.at(-1)?.cursor ?? after, more: found.length > limit };
}

export async function seek(context: CrawlContext, consumer: string, given: number | string): Promise<number> {
  const name = checkedConsumer(consumer);
  const cursor = await checkedCursor(context, '--seek', given);
  await moveConsumer(await context.database(), name, cursor);
  return cursor;
}
