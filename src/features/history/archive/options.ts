import { resolve } from 'node:path';
import { parseS3Url } from '../../../blobs/s3/client.ts';
import { invalidUsage } from '../../../core/errors.ts';
import { maskPasswords } from '../../../core/settings/secrets.ts';
import { duration, readOption } from '../../../core/settings/setting-values.ts';
import type { StorageTier } from '../../../store/maintenance/bodies.ts';
import type { ArchiveOptions } from '../types.ts';

/** Options that have been checked. Ages are in milliseconds, and count from when a version was superseded. */
export interface ArchivePlan {
  move: (StorageTier & { tier: string; olderThanMs: number }) | null;
  keepMs: number | null;
  graceMs: number;
  dryRun: boolean;
}

const NAMES = ['to', 'olderThan', 'storageClass', 'keep', 'grace', 'dryRun', 'signal'];

/** One name for each destination, which means the same from any working directory. */
function tierOf(to: unknown): string {
  if (typeof to === 'string' && /^s3:/i.test(to)) {
    const { Bucket, Key } = parseS3Url(to);
    return `s3://${Bucket}/${Key}`.replace(/\/+$/, '');
  }
  if (typeof to === 'string' && /^\P{Cc}+$/u.test(to) && !/^[a-z][a-z\d+.-]+:\/\//i.test(to)) return resolve(to);
  throw invalidUsage(`--to takes a folder or an s3:// URL, not ${JSON.stringify(maskPasswords(String(to)))}.`);
}

function storageClassOf(value: string | undefined, tier: string): string | null {
  if (value === undefined) return null;
  if (!tier.startsWith('s3://'))
    throw invalidUsage('--storage-class is for S3. Leave it out, or give --to s3://BUCKET/PATH.');
  if (/^[\w-]{1,64}$/.test(value)) return String(value).toUpperCase();
  throw invalidUsage(`--storage-class takes a name such as GLACIER_IR, not ${JSON.stringify(value)}.`);
}

/** Throws for wrong options, and opens nothing. */
export function checkArchiveOptions(options: ArchiveOptions = {}): ArchivePlan {
  // A misspelt dryRun must not delete anything.
  const unknown = Object.keys(options).find((name) => !NAMES.includes(name));
  if (unknown) throw invalidUsage(`archive has no option ${JSON.stringify(unknown)}. It takes ${NAMES.join(', ')}.`);
  const { to, olderThan, storageClass, keep, grace = '2s' } = options;
  const olderThanMs = readOption('--older-than', olderThan ?? '30d', duration);
  if (to === undefined && (olderThan !== undefined || storageClass !== undefined)) {
    throw invalidUsage('There is nowhere to move old bodies to. Add --to DIR or --to s3://BUCKET/PATH.');
  }
  if (to === undefined && keep === undefined) {
    throw invalidUsage(
      'There is nothing to do. Add --to DIR|s3://… to move old bodies, or --keep 365d to delete older history.',
    );
  }
  const tier = to === undefined ? null : tierOf(to);
  return {
    move: tier === null ? null : { tier, storageClass: storageClassOf(storageClass, tier), olderThanMs },
    keepMs: keep === undefined ? null : readOption('--keep', keep, duration),
    graceMs: readOption('--grace', grace, duration),
    dryRun: Boolean(options.dryRun),
  };
}
