import { buffer } from 'node:stream/consumers';
import type { BlobStore } from '../contract.ts';
import { createS3Client, listObjects, parseS3Prefix, type S3Address } from '../s3/client.ts';
import { download } from '../s3/download.ts';
import { s3Error } from '../s3/errors.ts';
import type { S3Options } from '../s3/settings.ts';
import { Upload } from '../s3/upload.ts';
import { destroyOldVersions } from '../s3/versions.ts';
import { readRecord, streamRecord } from '../warc/read-record.ts';
import { type Batch, checkedName, createWriter, isBlobName, newBlobName } from '../warc/writer.ts';

/** Each commit takes a buffer of this size, and few fill it. */
const PART_BYTES = 8 * 1024 * 1024;

/** WARC objects directly under `s3://bucket/prefix/`, one for each append. Opening makes no request. */
export async function openS3Blobs(url: string, options: S3Options = {}): Promise<BlobStore> {
  const root = parseS3Prefix(url);
  const { Bucket, Key: prefix } = root;
  const addressOf = (file: string): S3Address => ({ Bucket, Key: prefix + checkedName(file) });
  const client = await createS3Client(options);

  function fail(error: unknown): never {
    throw s3Error(error, root);
  }

  // Each try has a name of its own, so a request that arrives late cannot replace a committed object.
  async function begin(owner: string, storageClass: string | undefined): Promise<Batch> {
    const file = newBlobName(owner);
    const upload = new Upload(client, addressOf(file), storageClass, PART_BYTES);
    return {
      file,
      offset: 0,
      write: (pieces) => upload.write(pieces),
      commit: () => upload.finish(),
      abandon: () => upload.abandon(),
    };
  }

  const readRecordBytes: BlobStore['readRecordBytes'] = async (location) =>
    download(client, addressOf(location.file), 'body-unreadable', location);

  let leftMarker: boolean | undefined;

  async function remove(file: string): Promise<void> {
    try {
      leftMarker = (await client.deleteObject(addressOf(file))).DeleteMarker === true;
    } catch (error) {
      if ((error as Error).name !== 'NoSuchKey') fail(error);
    }
  }

  return {
    commitIntervalMs: 3000,
    openWriter: (owner, { storageClass } = {}) =>
      createWriter({
        begin: () => begin(owner, storageClass ?? undefined),
        toError: (error) => s3Error(error, root),
        close: async () => {},
      }),
    read: async (location) => readRecord(await buffer(await readRecordBytes(location)), location),
    readRecordBytes,
    openBody: async (location) => streamRecord(await readRecordBytes(location), location),
    async *list(start = '') {
      const query = { Bucket, Prefix: prefix + start, Delimiter: '/' };
      for await (const { Key = '', Size = 0, LastModified } of listObjects(client, query, fail)) {
        const name = Key.slice(prefix.length);
        if (isBlobName(name)) yield { name, length: Size, modifiedAt: LastModified?.getTime() ?? Date.now() };
      }
    },
    // An object is one append, which is committed whole or not at all. So it never has a partial tail.
    async truncate(file, length) {
      if (length === 0) await remove(file);
    },
    remove,
    destroyOldVersions: (sweep) => destroyOldVersions(client, root, sweep, leftMarker),
    close: async () => client.destroy(),
  };
}
