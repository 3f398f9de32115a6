import { hostsUnder, skipWaitingUrls } from '../../jobs/complaints/blocked-urls.ts';
import { messageOf, TreadlightError } from '../../model/errors.ts';
import { text } from '../../model/setting-values.ts';
import { isoTime } from '../../reports/time.ts';
import { addBlock, listBlocks, removeBlock, type StoredBlock } from '../../store/control/operator.ts';
import { readBlockPattern } from '../../url/blocks.ts';
import type { CrawlContext } from '../context.ts';
import type { Block, BlockResult } from './types.ts';

const MAX_REASON_LENGTH = 500;

const blockOf = (stored: StoredBlock): Block => ({ ...stored, createdAt: isoTime(stored.createdAt) as string });

function readReason(given: string | undefined): string | null {
  try {
    const reason = given === undefined ? null : text(given);
    if (reason && reason.length > MAX_REASON_LENGTH) throw new Error(`at most ${MAX_REASON_LENGTH} characters`);
    return reason;
  } catch (error) {
    throw new TreadlightError('invalid-usage', `--reason takes ${messageOf(error)}.`);
  }
}

export async function blocks(context: CrawlContext): Promise<Block[]> {
  return (await listBlocks(await context.database())).map(blockOf);
}

export async function block(
  context: CrawlContext,
  typed: string,
  why: string | undefined,
  purge: boolean,
): Promise<BlockResult> {
  const [pattern, reason] = [readBlockPattern(typed), readReason(why)];
  const db = await context.database();
  const added = await addBlock(db, pattern, reason);
  const hosts = await hostsUnder(db, pattern);
  if (hosts) await skipWaitingUrls(db, added, hosts);
  return {
    ...blockOf(added),
    purged: purge ? await (await import('./purge.ts')).purge(context, added) : null,
  };
}

export async function unblock(context: CrawlContext, typed: string): Promise<Block> {
  const pattern = readBlockPattern(typed);
  const db = await context.database();
  const removed = await removeBlock(db, pattern, (await hostsUnder(db, pattern)) ?? []);
  if (!removed)
    throw new TreadlightError('not-found', `There is no block ${JSON.stringify(pattern)}. "block" lists them.`);
  db.wake();
  return blockOf(removed);
}
