import { isAbsolute, resolve } from 'node:path';
import { blobLocationOf } from '../../app/drivers.ts';
import { parseS3Url } from '../../blobs/s3/client.ts';
import { messageOf, TreadlightError } from '../../core/errors.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';
import { duration } from '../../core/settings/setting-values.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { freeBytes } from '../../store/drivers/sqlite/reserve.ts';
import type { ArchiveDeps, ArchivePlan, ArchiveSummary } from './archive/plan.ts';

/** Ages are durations such as `30d`, and count from when a version was superseded. */
export interface ArchiveOptions {
  /** A folder or an `s3://` URL, for bodies that only superseded versions use. */
  to?: string;
  /** Move only those superseded longer ago than this. By default `30d`. */
  olderThan?: string | 0;
  /** The S3 storage class of what is moved, such as `GLACIER_IR`. */
  storageClass?: string;
  /** Delete versions and attempts that are older than this. */
  keep?: string | 0;
  /** How long an emptied file stays for those who are reading it. By default `2s`. */
  grace?: string | 0;
  dryRun?: boolean;
  signal?: AbortSignal;
}

const NAMES = ['to', 'olderThan', 'storageClass', 'keep', 'grace', 'dryRun', 'signal'];

const wrong = (message: string): TreadlightError => new TreadlightError('invalid-usage', message);

function durationIn(flag: string, given: unknown): number {
  try {
    return duration(given);
  } catch (error) {
    throw wrong(`${flag} takes ${messageOf(error)}, not ${JSON.stringify(String(given))}.`);
  }
}

/** One spelling for each place, which means the same from any working directory. */
function tierOf(to: unknown): string {
  if (typeof to === 'string' && /^s3:/i.test(to)) {
    const { Bucket, Key } = parseS3Url(to);
    return `s3://${Bucket}/${Key}`.replace(/\/+$/, '');
  }
  if (typeof to === 'string' && /^\P{Cc}+$/u.test(to) && !/^[a-z][a-z\d+.-]+:\/\//i.test(to)) return resolve(to);
  throw wrong(`--to takes a folder or an s3:// URL, not ${JSON.stringify(maskPasswords(String(to)))}.`);
}

function storageClassOf(given: string | undefined, tier: string): string | null {
  if (given === undefined) return null;
  if (!tier.startsWith('s3://')) throw wrong('--storage-class is for S3. Leave it out, or give --to s3://BUCKET/PATH.');
  if (/^[\w-]{1,64}$/.test(given)) return String(given).toUpperCase();
  throw wrong(`--storage-class takes a name such as GLACIER_IR, not ${JSON.stringify(given)}.`);
}

/** Throws for wrong options, and opens nothing. */
export function checkArchiveOptions(options: ArchiveOptions = {}): ArchivePlan {
  // A misspelt dryRun must not delete anything.
  const unknown = Object.keys(options).find((name) => !NAMES.includes(name));
  if (unknown) throw wrong(`archive has no option ${JSON.stringify(unknown)}. It takes ${NAMES.join(', ')}.`);
  const { to, olderThan, storageClass, keep, grace = '2s' } = options;
  const olderThanMs = durationIn('--older-than', olderThan ?? '30d');
  if (to === undefined && (olderThan !== undefined || storageClass !== undefined)) {
    throw wrong('There is nowhere to move old bodies to. Add --to DIR or --to s3://BUCKET/PATH.');
  }
  if (to === undefined && keep === undefined) {
    throw wrong(
      'There is nothing to do. Add --to DIR|s3://… to move old bodies, or --keep 365d to delete older history.',
    );
  }
  const tier = to === undefined ? null : tierOf(to);
  return {
    move: tier === null ? null : { tier, storageClass: storageClassOf(storageClass, tier), olderThanMs },
    keepMs: keep === undefined ? null : durationIn('--keep', keep),
    graceMs: durationIn('--grace', grace),
    dryRun: Boolean(options.dryRun),
  };
}

/** For the functions of jobs/archive. */
export async function archiveDepsOf(context: CrawlContext, signal?: AbortSignal): Promise<ArchiveDeps> {
  const { folder } = context;
  const db = await context.database();
  const bodies = blobLocationOf(folder, await context.settings());
  return {
    db,
    roomForBodies: isAbsolute(bodies) ? () => freeBytes(bodies) : undefined,
    roomForDatabase: folder === null ? undefined : () => freeBytes(folder),
    blobs: (tier) => context.blobs(tier),
    clock: context.clock,
    notify: context.notify,
    signal: signal ? AbortSignal.any([signal, context.closing]) : context.closing,
  };
}

export async function runArchive(context: CrawlContext, options: ArchiveOptions = {}): Promise<ArchiveSummary> {
  const plan = checkArchiveOptions(options);
  const parts = await archiveDepsOf(context, options.signal);
  if (plan.move?.tier === blobLocationOf(context.folder, await context.settings()).replace(/\/+$/, '')) {
    throw wrong(`${plan.move.tier} is where the crawl keeps its current bodies. Give --to another place.`);
  }
  if (!plan.dryRun) await (await import('./make-room.ts')).makeRoom(context);
  const { archive } = await import('./archive/archive.ts');
  return context.finishBeforeClose(archive(parts, plan));
}
