import type { ListObjectVersionsOutput, S3 } from '@aws-sdk/client-s3';
import { messageOf } from '../../core/errors.ts';
import type { OldVersions, VersionSweep } from '../contract.ts';
import { isBlobName } from '../warc/writer.ts';
import { type S3Address, urlOf } from './client.ts';
import { s3Error, statusOf } from './errors.ts';

interface RemovedObject {
  Key: string;
  versions: string[];
  markers: string[];
}

const isRefusal = (error: unknown): boolean => [400, 403, 405, 501].includes(statusOf(error));

/** Undefined if the server will not say. A bucket whose versioning is suspended still has its old versions. */
async function isVersioned(client: S3, { Bucket }: S3Address): Promise<boolean | undefined> {
  try {
    return Boolean((await client.getBucketVersioning({ Bucket })).Status);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return statusOf(error) === 501 ? false : undefined;
  }
}

/** The objects directly under `root` whose latest version is a delete marker. The versions of one may span pages. */
async function removedObjects(client: S3, { Bucket, Key: Prefix }: S3Address): Promise<RemovedObject[]> {
  const removed = new Map<string, RemovedObject>();
  let next: { KeyMarker?: string | undefined; VersionIdMarker?: string | undefined } | null = {};
  while (next) {
    const page: ListObjectVersionsOutput = await client.listObjectVersions({ Bucket, Prefix, Delimiter: '/', ...next });
    for (const { Key = '', VersionId = 'null', IsLatest } of page.DeleteMarkers ?? []) {
      if (IsLatest && isBlobName(Key.slice(Prefix.length))) removed.set(Key, { Key, versions: [], markers: [] });
      removed.get(Key)?.markers.push(VersionId);
    }
    for (const { Key = '', VersionId = 'null' } of page.Versions ?? []) removed.get(Key)?.versions.push(VersionId);
    next = page.IsTruncated ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker } : null;
  }
  return [...removed.values()];
}

async function destroy(
  client: S3,
  root: S3Address,
  removed: RemovedObject[],
  sweep: VersionSweep,
): Promise<OldVersions> {
  let destroyed = 0;
  const refused: string[] = [];
  async function deleteVersion(Key: string, VersionId: string): Promise<boolean> {
    try {
      if (!sweep.dryRun) await client.deleteObject({ Bucket: root.Bucket, Key, VersionId });
      return true;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      refused.push(messageOf(error));
      return false;
    }
  }
  for (const { Key, versions, markers } of removed) {
    if (versions.length === 0 || (await sweep.isNeeded(Key.slice(root.Key.length)))) continue;
    const before = refused.length;
    for (const version of versions) if (await deleteVersion(Key, version)) destroyed++;
    // Without its marker, a version that stays would be current again.
    if (refused.length > before) continue;
    for (const marker of markers) await deleteVersion(Key, marker);
    // A marker holds nothing, so one that stays is no failure.
    refused.length = before;
  }
  if (refused.length === 0) return { destroyed, problem: null };
  const message =
    `Deleted bodies remain in old object versions under ${urlOf(root)}: S3 refused to delete ${refused.length} ` +
    `(${refused[0]?.slice(0, 200)}). Purge again with the right s3:DeleteObjectVersion, or when their Object Lock has ended.`;
  return { destroyed, problem: { message, isCertain: true } };
}

/**
 * In a versioned bucket, deleting an object only hides it. This deletes the versions of every blob object that was
 * deleted, since a body may have been in any of them before it was moved. `leftMarker` says whether our last delete left a delete marker.
 */
export async function destroyOldVersions(
  client: S3,
  root: S3Address,
  sweep: VersionSweep,
  leftMarker: boolean | undefined,
): Promise<OldVersions> {
  let versioned: boolean | undefined;
  try {
    versioned = leftMarker || ((await isVersioned(client, root)) ?? leftMarker);
    if (versioned === false) return { destroyed: 0, problem: null };
    return await destroy(client, root, await removedObjects(client, root), sweep);
  } catch (error) {
    const remain = versioned ? 'Deleted bodies remain' : 'If the bucket is versioned, deleted bodies remain';
    const why = isRefusal(error)
      ? `S3 refused to list them (${messageOf(error).slice(0, 200)}). Purge again with the right s3:ListBucketVersions.`
      : s3Error(error, root).message;
    const message = `${remain} in old object versions under ${urlOf(root)}: ${why}`;
    return { destroyed: 0, problem: { message, isCertain: versioned === true } };
  }
}
