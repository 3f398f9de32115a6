import { invalidUsage, messageOf, TreadlightError } from '../../core/errors.ts';
import { text } from '../../core/settings/setting-values.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { addBlock, listBlocks, removeBlock, type StoredBlock } from '../../store/control/operator.ts';
import { hostsUnder, skipWaitingUrls } from '../../store/maintenance/blocked-urls.ts';
import { readBlockPattern } from '../../url/blocks.ts';
import type { Block, BlockOptions, BlockResult } from './types.ts';

const MAX_REASON_LENGTH = 500;

const blockOf = (stored: StoredBlock): Block => ({ ...stored, createdAt: isoTime(stored.createdAt) as string });

function readReason(value: string | undefined): string | null {
  try {
    const reason = value === undefined ? null : text(value);
    if (reason && reason.length > MAX_REASON_LENGTH) throw new Error(`at most ${MAX_REASON_LENGTH} characters`);
    return reason;
  } catch (error) {
    throw invalidUsage(`The reason must be ${messageOf(error)}.`);
  }
}

export async function blocks(context: CrawlContext): Promise<Block[]> {
  return (await listBlocks(await context.database())).map(blockOf);
}

function checkPurgeOptions(options: BlockOptions): void {
  // A misspelt dryRun must not delete anything.
  const misspelt = Object.keys(options).find((name) => name !== 'dryRun' && /^dry/i.test(name));
  if (misspelt) throw invalidUsage(`block has no option ${JSON.stringify(misspelt)}. Write dryRun.`);
  if (options.purge || !(options.forget || options.dryRun)) return;
  throw invalidUsage(`${options.forget ? '--forget' : '--dry-run'} is for a purge. Add --purge.`);
}

export async function block(context: CrawlContext, input: string, options: BlockOptions): Promise<BlockResult> {
  const [pattern, reason] = [readBlockPattern(input), readReason(options.reason)];
  checkPurgeOptions(options);
  const forget = Boolean(options.forget);
  const db = await context.database();
  if (options.dryRun) {
    const existing = (await listBlocks(db)).find((each) => each.pattern === pattern);
    const planned = {
      pattern,
      reason: reason ?? existing?.reason ?? null,
      createdAt: existing?.createdAt ?? context.clock.now(),
    };
    const { previewPurge } = await import('./purge/preview.ts');
    return { ...blockOf(planned), ...(await previewPurge(context, planned, forget)), dryRun: true };
  }
  const added = await addBlock(db, pattern, reason);
  const hosts = await hostsUnder(db, pattern);
  if (hosts) await skipWaitingUrls(db, added, hosts);
  const purged = options.purge
    ? await (await import('./purge/purge.ts')).purge(context, added, forget)
    : { purged: null, forgotten: 0, objectVersions: 0, remaining: [] };
  return { ...blockOf(added), ...purged, dryRun: false };
}

export async function unblock(context: CrawlContext, input: string): Promise<Block> {
  const pattern = readBlockPattern(input);
  const db = await context.database();
  const removed = await removeBlock(db, pattern, (await hostsUnder(db, pattern)) ?? []);
  if (!removed)
    throw new TreadlightError(
      'not-found',
      `There is no block ${JSON.stringify(pattern)}. Name one from the list of blocks.`,
    );
  db.wake();
  return blockOf(removed);
}
